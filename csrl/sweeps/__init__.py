"""Experiments: plan, run, resume and summarise."""
