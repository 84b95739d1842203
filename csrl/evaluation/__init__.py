"""Measure policies on fresh episodes."""
