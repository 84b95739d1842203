"""Domains written in Prolog, each run by SWI-Prolog in a process of its own."""
