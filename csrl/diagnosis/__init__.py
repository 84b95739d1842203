"""Diagnose a policy: how episodes end, its worst decisions, and states that its tests confuse."""
