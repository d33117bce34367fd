"""The graph's evidence on a fact, and how much that looks like the relation's known facts."""

from functools import partial
from operator import call

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray, Workers
from kgvet.graph.graph import Graph
from kgvet.model.regression import Logistic
from kgvet.validation.evidence.other_rules import OtherRules
from kgvet.validation.evidence.peers import peer_evidence

_RIDGE, _WORTH_THREADS = 5.0, 2000
_TEMPERING = 0.5
"""Random mismatches are easier to tell from facts than a rule's wrong instances are."""


class RelationModel:
    """Learns to tell a relation's facts from mismatched pairs of its subjects and objects.

    Each known fact is described as if it alone had been hidden from the graph. So the known facts
    show what the missing ones look like, and no label is needed.
    """

    def __init__(self, graph: Graph, relation: int, size: int, rng: np.random.Generator) -> None:
        self._graph, self._relation = graph, relation
        self._rules = OtherRules(graph, relation)
        facts = graph.facts_of(relation)
        size = size if len(facts) else 0
        shown = facts[rng.choice(len(facts), min(size, len(facts)), replace=False)]
        wrong, others = facts[rng.integers(max(len(facts), 1), size=(2, 2 * size))]
        wrong[:, 2] = others[:, 2]
        wrong = wrong[~graph.knows(wrong) & (wrong[:, 0] != wrong[:, 2])]

        features = self.evidence(np.concatenate([shown, wrong]))
        self.examples = features[: len(shown)]
        """The evidence on a sample of the known facts."""
        self._likeness = Logistic.fit(features, np.arange(len(features)) < len(shown), _RIDGE)

    def evidence(self, facts: IntArray) -> FloatArray:
        """Shape (facts, features). Nothing here depends on whether the fact itself is known."""
        known = self._graph.knows(facts)
        parts = [
            partial(self._rules.evidence, facts, known),
            *(partial(self._of_one_end, facts, known, side) for side in (0, 1)),
        ]
        if len(facts) < _WORTH_THREADS:
            return np.hstack([part() for part in parts])
        with Workers() as workers:
            return np.hstack(list(workers.map(call, parts)))

    def _of_one_end(self, facts: IntArray, known: BoolArray, side: int) -> FloatArray:
        graph, link = self._graph, 2 * self._relation + side
        ends, others = facts[:, 2 * side], facts[:, 2 - 2 * side]
        values = np.diff(graph.spans(ends, np.full(len(facts), link)))[:, 0]
        other_edges = np.diff(graph.edge_spans(ends))[:, 0] - values - (known & (ends == others))
        counts = [values == known, np.log1p(values - known), np.log1p(other_edges)]
        return np.hstack([np.column_stack(counts), peer_evidence(graph, ends, link, others)])

    def likeness(self, evidence: FloatArray) -> FloatArray:
        """The log odds of being a fact rather than a mismatch, up to a constant."""
        return _TEMPERING * self._likeness(evidence)
