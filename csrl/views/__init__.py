"""What people see of a model. Nothing here needs SWI-Prolog."""
