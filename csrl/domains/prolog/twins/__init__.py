"""Twins: Numba versions of much-used Prolog predicates, in one module for each built-in domain."""
