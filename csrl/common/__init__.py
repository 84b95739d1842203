"""Plumbing that knows nothing of policies or domains."""
