"""Policies as plain data, and the file that holds one."""
