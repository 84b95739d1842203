"""Where states repeat, remember them in a graph, and evaluate whole rule lists on that."""
