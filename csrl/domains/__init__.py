"""The kinds of domain. Each reads one kind of input, and gives a world or cases, with tests."""
