"""A policy as a program that runs without csrl."""
