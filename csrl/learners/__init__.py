"""The learners, which know a domain only through `Domain`."""
