"""The built-in experiments and their rivals, which install as csrl.experiments."""
