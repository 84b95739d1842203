"""The doors: each reads one kind of input, and gives a world or cases, with their tests."""
