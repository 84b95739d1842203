"""What the learners are measured against. docs/reference/experiments.md says how one is called."""
