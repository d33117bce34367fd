"""One probability for each fact: the graph's evidence, a frozen prior, and the verdicts."""
