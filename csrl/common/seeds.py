"""Independent random streams from one seed."""

import hashlib


def derive(seed: int, *purpose: str | int) -> int:
    """A seed for one purpose, so that test episodes are never training episodes."""
    return int.from_bytes(hashlib.sha256(repr((seed, *purpose)).encode()).digest()[:7])
