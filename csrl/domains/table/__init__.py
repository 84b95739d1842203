"""A CSV file of cases as a domain: one row is one episode of one decision."""
