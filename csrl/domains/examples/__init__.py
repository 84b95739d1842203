"""Examples with background knowledge in Prolog, as a table whose columns are queries."""
