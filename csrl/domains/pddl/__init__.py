"""PDDL domains and problems, translated into Prolog."""
