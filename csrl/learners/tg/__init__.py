"""The paper's learner: Q-learning with a first-order regression tree."""
