"""The direct learner: policy iteration over rule lists. See docs/method/learners.md."""
