"""Gymnasium environments as domains: a `World`, its readings, and the tests of a user."""
