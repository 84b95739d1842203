"""What the learners are measured against. docs/experiments.md says how a rival is called."""
