"""Goals, modes and rules as typed data: the order of a rule's tests, and its bill."""
