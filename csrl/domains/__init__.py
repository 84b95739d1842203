"""The protocol that learners use, and each kind of domain that implements it."""
