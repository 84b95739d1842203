"""What the direct learner's fit needs to learn a protocol from a table of cases."""
