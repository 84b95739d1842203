"""The learners, which know a domain only as a `Simulator`."""
