"""Numba twins of hot Prolog predicates: one module for each built-in domain that has them."""
