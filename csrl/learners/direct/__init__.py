"""The direct learner: policy iteration over rule lists. docs/learners.md describes it."""
