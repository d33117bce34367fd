"""What all short rules for a relation say about a fact, for it or against."""

import numpy as np

from kgvet.arrays import distinct_rows
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.mining.triangles import TRIANGLE, paths_between
from kgvet.rules.measures import RuleCounter
from kgvet.rules.sampling import tickets
from kgvet.rules.shape import Shape

_LEAST_RATE = 0.005
"""A body is sized only until its rule's confidence is known to be lower than this."""

_MOST_FACTS, _MOST_STARTS = 10_000, 4096
"""Beyond these, counts are estimated from samples, so their cost does not grow with the graph."""

_STARTS_A_FACT = 64
"""A body's size need not be known more closely than its support is."""


class OtherRules:
    """Counts each rule of two or three atoms that yields a fact, whether it was mined or not.

    A body is the two links that lead from the head's ends to the entity between them, or one link
    and -1.
    """

    def __init__(self, graph: Graph, relation: int) -> None:
        self._graph, self._halt = graph, np.zeros(1, np.bool_)
        self._head, facts = int(graph.functional_links[relation]), graph.facts_of(relation)
        self._share = min(_MOST_FACTS / max(len(facts), 1), 1.0)
        counted = facts[self._are_counted(facts) & (facts[:, 0] != facts[:, 2])]
        _, bodies, body = self._bodies(counted)
        self._support = dict(zip(_keys(bodies), np.bincount(body).tolist(), strict=True))
        self._sizes: dict[int, list[int]] = {}

    def evidence(self, facts: IntArray, known: BoolArray) -> FloatArray:
        """Shape (facts, features). A rule's counts leave out the fact that they speak for."""
        fact, bodies, body = self._bodies(facts)
        counted, size, pca_size = self._counts(bodies)[body].T
        support = np.maximum(counted - (known & self._are_counted(facts))[fact], 0) / self._share
        size, pca_size = np.maximum(size, support), np.maximum(pca_size, support)
        confidence, pca = support / (size + 2), support / (pca_size + 2)

        def each_fact(how: np.ufunc, values: FloatArray) -> FloatArray:
            out = np.zeros(len(facts))
            how.at(out, fact, values)
            return out

        direct = bodies[body, 1] < 0
        best = each_fact(np.maximum, confidence)
        columns = [
            best,
            np.log(best + 0.01),
            np.log(each_fact(np.maximum, confidence * (confidence < best[fact])) + 0.01),
            np.log(each_fact(np.add, confidence) + 0.01),
            each_fact(np.maximum, confidence * direct),
            each_fact(np.maximum, pca),
            np.log(each_fact(np.add, pca**2) + 0.01),
            np.log1p(each_fact(np.add, np.ones(len(fact)))),
            # A link that joins many such pairs, none of which has the relation, speaks against it.
            each_fact(np.minimum, np.log((support + 0.5) / (pca_size + 1)) * direct),
        ]
        return np.column_stack(columns)

    def _are_counted(self, facts: IntArray) -> BoolArray:
        return tickets(facts, 0) < self._share

    def _bodies(self, facts: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """For each way to yield a fact: the fact; then the distinct bodies, and each way's."""
        pairs = facts[:, ::-2] if self._head % 2 else facts[:, ::2]
        fact, links = paths_between(self._graph, pairs, self._halt)
        other = (links[:, 0] != self._head) | (links[:, 1] >= 0)
        bodies, body = distinct_rows(links[other])
        return fact[other], bodies, body

    def _counts(self, bodies: IntArray) -> IntArray:
        """Rows of (support among the counted facts, body size, PCA body size)."""
        keys = _keys(bodies)
        support = np.array([self._support.get(key, 0) for key in keys], np.int64)
        new = np.array([key not in self._sizes for key in keys], np.bool_)
        limits = ((support / self._share + 1) / _LEAST_RATE).astype(np.int64)
        # A path with no support has a confidence of 0, whatever its size.
        direct, paths = new & (bodies[:, 1] < 0), new & (bodies[:, 1] >= 0) & (support > 0)
        sizes = np.zeros((2, len(bodies)), np.int64)
        if direct.any():
            sizes[:, direct] = self._direct_sizes(bodies[direct, 0])
        if paths.any():
            rows = np.insert(bodies[paths], 0, self._head, axis=1)
            starts = np.minimum(_STARTS_A_FACT * support[paths], _MOST_STARTS)
            counter = RuleCounter(self._graph, Shape(TRIANGLE), self._halt)
            sizes[:, paths] = counter.rough_sizes(rows, limits[paths], starts)
        sized = np.minimum(sizes, limits).T[direct | paths].tolist()
        self._sizes.update(zip(_keys(bodies[direct | paths]), sized, strict=True))
        found = np.array([self._sizes.get(key, (0, 0)) for key in keys], np.int64)
        return np.column_stack([support, found.reshape(-1, 2)])

    def _direct_sizes(self, links: IntArray) -> IntArray:
        graph = self._graph
        starts = [graph.pairs_of(link)[:, 0] for link in links.tolist()]
        sampled = [own[:: 1 + len(own) // _MOST_STARTS] for own in starts]
        owner = np.repeat(np.arange(len(links)), [len(own) for own in sampled])
        with_head = np.bincount(owner, graph.have(np.concatenate(sampled), self._head))
        sizes = graph.relation_sizes[links >> 1]
        return np.array([sizes, np.round(sizes * with_head / np.bincount(owner))], np.int64)


def _keys(bodies: IntArray) -> list[int]:
    keys: list[int] = (bodies[:, 0].astype(np.int64) << 32 | bodies[:, 1] + 1).tolist()
    return keys
