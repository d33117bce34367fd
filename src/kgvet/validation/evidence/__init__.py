"""The default method: a Gaussian process whose prior is what the graph already knows."""
