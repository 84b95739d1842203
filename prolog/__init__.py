"""The Prolog runtime, domains and policies, which install as csrl.prolog."""
