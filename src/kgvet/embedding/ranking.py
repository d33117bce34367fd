"""Filtered ranks of facts among all entities, from anything that scores them."""

from typing import Protocol

import numpy as np

from kgvet.arrays import distinct_rows
from kgvet.compute import FloatArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, edges

_SCORES_AT_ONCE, _FEWEST_QUERIES = 1 << 22, 64


class Ranker(Protocol):
    def scores(self, entities: IntArray, roles: IntArray) -> FloatArray:
        """How well each entity's role leads to every entity: float32, shape (queries, entities)."""


def ranks(ranker: Ranker, facts: IntArray, known: Graph) -> FloatArray:
    """The ranks of each fact's object and subject, shape (facts, 2).

    Other answers that `known` holds are left out, and ties share the mean of their ranks. Facts
    that ask the same question, such as "who was born in Rome?", share one row of scores.
    """
    asked = both_ways(facts)
    queries, query_of = distinct_rows(asked[:, :2])
    order = np.argsort(query_of, kind="stable")
    asked = np.column_stack([asked, query_of])[order].astype(np.int32)
    found = np.empty(len(asked))
    size = max(_FEWEST_QUERIES, _SCORES_AT_ONCE // len(known.entities))
    for first in range(0, len(queries), size):
        start, end = np.searchsorted(asked[:, 3], np.array([first, first + size], np.int32))
        scores = ranker.scores(*queries[first : first + size].T)
        _rank(known.index, scores, first, asked[start:end], found[start:end])
    found[order] = found.copy()
    return found.reshape(2, -1).T


def both_ways(facts: IntArray) -> IntArray:
    """Rows of (entity, role, target): each fact from its subject, then each from its object."""
    forward = facts * np.array([1, 2, 1], np.int32)
    return np.concatenate([forward, forward[:, ::-1] + np.array([0, 1, 0], np.int32)])


@kernel
def _rank(index: Index, scores: FloatArray, first: int, asked: IntArray, found: FloatArray) -> None:
    """`asked` has rows of (entity, role, target, query), and `scores` starts at query `first`."""
    for i in range(len(asked)):
        row, target = scores[asked[i, 3] - first], asked[i, 2]
        own, above, not_below = row[target], np.int32(0), np.int32(0)
        for entity in range(len(row)):  # Sums of 32 bits are vectorised twice as widely.
            above = np.int32(above + (row[entity] > own))
            not_below = np.int32(not_below + (row[entity] >= own))
        halves = np.int64(above) + not_below
        low, high = edges(index, asked[i, 0], asked[i, 1])
        for other in index.target[low:high]:
            if other != target:
                halves -= int(row[other] > own) + int(row[other] >= own)
        found[i] = (halves + 1) / 2
