"""What all short rules for a relation say about a fact, for it or against."""

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.mining.extend import extend
from kgvet.mining.triangles import TRIANGLE, paths_between, triangles
from kgvet.rules.measures import NO_LIMIT, Counter, distinct_rows
from kgvet.rules.shape import Shape

_DIRECT, _PATH = Shape(((0, 1), (0, 1))), Shape(TRIANGLE)
_LEAST_RATE = 0.005
"""A body is sized only until its rule's confidence is known to be lower than this."""


class OtherRules:
    """Counts each rule of two or three atoms that yields a fact, whether it was mined or not.

    A body is the two links that lead from the head's ends to the entity between them, or one link
    and -1.
    """

    def __init__(self, graph: Graph, relation: int) -> None:
        self._graph, self._halt = graph, np.zeros(1, np.bool_)
        self._head = graph.functional_links[relation : relation + 1, None].copy()
        self._support: dict[tuple[int, ...], int] = {}
        self._sizes: dict[tuple[int, ...], tuple[int, int]] = {}
        for shape, grow in ((_DIRECT, extend), (_PATH, triangles)):
            once = np.ones(1, np.int64)
            rows, support = grow(graph, shape, self._head, once, NO_LIMIT, self._halt)
            bodies = ((*row[1:], -1)[:2] for row in rows.tolist())
            self._support.update(zip(bodies, support.tolist(), strict=True))

    def evidence(self, facts: IntArray, known: BoolArray) -> FloatArray:
        """Shape (facts, features). A rule's counts leave out the fact that they speak for."""
        head = int(self._head[0, 0])
        pairs = np.ascontiguousarray(facts[:, ::-2] if head % 2 else facts[:, ::2])
        fact, links = paths_between(self._graph, pairs, self._halt)
        other = (links != [head, -1]).any(axis=1)
        fact, links = fact[other], links[other]
        bodies, body = distinct_rows(links)
        support, size, pca_size = self._counts(bodies)[body].T
        support = np.maximum(support - known[fact], 0)
        confidence, pca = support / (size + 2), support / (pca_size + 2)

        def each_fact(how: np.ufunc, values: FloatArray) -> FloatArray:
            out = np.zeros(len(facts))
            how.at(out, fact, values)
            return out

        direct = links[:, 1] < 0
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

    def _counts(self, bodies: IntArray) -> IntArray:
        """Rows of (support, body size, PCA body size)."""
        keys = [tuple(body) for body in bodies.tolist()]
        for shape in (_DIRECT, _PATH):
            new = [k for k in keys if k not in self._sizes and (k[1] < 0) == (shape is _DIRECT)]
            if new:
                rows = np.array([(self._head[0, 0], *key)[: shape.links] for key in new], np.int32)
                support = np.array([self._support.get(key, 0) for key in new])
                limits = ((support + 1) / _LEAST_RATE).astype(np.int64)
                counter = Counter(self._graph, shape, self._halt)
                sizes = counter.body_sizes(rows, limits), counter.pca_body_sizes(rows, limits)
                self._sizes.update(zip(new, np.minimum(sizes, limits).T.tolist(), strict=True))
        counts = [(self._support.get(key, 0), *self._sizes[key]) for key in keys]
        return np.array(counts, np.int64).reshape(-1, 3)
