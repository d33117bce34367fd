"""From verdicts to changes of the graph."""
