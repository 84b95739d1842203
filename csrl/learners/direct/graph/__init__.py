"""Where states repeat, remember them in a graph, and judge whole rule lists on that."""
