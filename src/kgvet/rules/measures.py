"""The counts behind a rule's measures, for many rules of one shape at a time.

Rows are *turned* so that the head's role leads from the side that PCA confidence looks at: the
more functional one, or the variable if the other is a constant.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kgvet.arrays import distinct_rows
from kgvet.compute import BoolArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.rules.join import count_matches, new_join
from kgvet.rules.paths import count_pairs, new_lanes
from kgvet.rules.plan import SOURCE, Condition, make_plan
from kgvet.rules.products import count_ordered, count_products
from kgvet.rules.shape import Shape

COUNTS = ("support", "body_size", "pca_body_size", "head_size")
_HALVES = ((0, 1), (0, ~0), (1, ~1))
NO_LIMIT = np.iinfo(np.int64).max


class RuleCounter:
    """Picks the quickest exact way to count a shape: lanes, a product, an order, or the join."""

    def __init__(self, graph: Graph, shape: Shape, halt: BoolArray) -> None:
        self._graph, self._shape, self._halt = graph, shape, halt
        self._path = path_of(shape)
        self._is_product = shape.atoms == _HALVES and not (shape.exceptions or shape.comparisons)

    def counts(self, rows: IntArray) -> IntArray:
        """Each row's support, body size and PCA body size."""
        pca_sizes = self.pca_body_sizes(rows, np.full(len(rows), NO_LIMIT))
        return np.column_stack([self.supports(rows), self.body_sizes(rows), pca_sizes])

    def supports(self, rows: IntArray) -> IntArray:
        return self._by_join([self._shape.head()], rows, np.full(len(rows), NO_LIMIT))

    def pca_body_sizes(self, rows: IntArray, limits: IntArray) -> IntArray:
        """Exact up to each row's limit; past it, only known to be larger."""
        if self._path:
            return self._by_lanes(self._roles(rows), rows[:, 0], limits)
        if self._is_product:
            return self._by_product(rows, rows[:, 0])
        side = self._shape.atoms[0][0]
        bodies, limits, back = self._shared(rows, limits, with_head_role=True)
        return self._by_join([Condition(SOURCE, side, side)], bodies, limits)[back]

    def body_sizes(self, rows: IntArray, limits: IntArray | int = NO_LIMIT) -> IntArray:
        """Likewise."""
        bodies, limits, back = self._shared(rows, limits, with_head_role=False)
        if self._is_product:
            return self._by_product(bodies, bodies[:, 1])[back]
        if ordered := self._by_order(bodies):
            return np.array(ordered)[back]
        if not self._path:
            return self._by_join([], bodies, limits)[back]
        paths = self._from_an_end(self._roles(bodies), fewer_starts=True)
        return self._by_lanes(paths, paths[:, 0], limits)[back]

    def rough_sizes(self, rows: IntArray, limits: IntArray, starts: IntArray) -> IntArray:
        """Paths' body sizes and PCA body sizes, each from at most so many of its start entities."""
        paths = self._roles(rows)
        # Few starts are quicker to count from, but each of many stands better for the others.
        even = self._from_an_end(paths, fewer_starts=False)
        cases = (even, even[:, 0]), (paths, rows[:, 0])
        return np.array([self._by_lanes(*case, limits, starts) for case in cases])

    def _from_an_end(self, paths: IntArray, *, fewer_starts: bool) -> IntArray:
        backwards, starts = paths[:, ::-1] ^ 1, self._graph.source_counts
        turned = (starts[backwards[:, 0]] < starts[paths[:, 0]]) == fewer_starts
        return np.where(turned[:, None], backwards, paths)

    def _shared(
        self, rows: IntArray, limits: IntArray | int, with_head_role: bool
    ) -> tuple[IntArray, IntArray, IntArray]:
        """The distinct bodies, to be counted once; their limits; and which of them each row has."""
        shape, bodies = self._shape, rows.copy()
        bodies[:, 0] *= with_head_role
        for end in set(shape.atoms[0]) - {end for c in shape.body() for end in (c.x, c.y)}:
            bodies[:, shape.roles + ~end] = 0
        bodies, back = distinct_rows(bodies)
        highest = np.zeros(len(bodies), np.int64)
        np.maximum.at(highest, back, limits)
        return bodies, highest, back

    def _roles(self, rows: IntArray) -> IntArray:
        return np.column_stack([rows[:, atom] ^ reverse for atom, reverse in self._path])

    def _by_lanes(
        self, paths: IntArray, needs: IntArray, limits: IntArray, starts: IntArray | int = NO_LIMIT
    ) -> IntArray:
        distinct = self._shape.bindings == "distinct"
        lanes = new_lanes(len(self._graph.entities), distinct, self._halt)
        counts, most = np.zeros(len(paths), np.int64), np.full(len(paths), starts, np.int64)
        count_pairs(
            self._graph.index,
            lanes,
            paths.copy("C"),
            needs.copy(),
            limits,
            most,
            counts,
        )
        return counts

    def _by_product(self, rows: IntArray, needs: IntArray) -> IntArray:
        counts, distinct = np.zeros(len(rows), np.int64), self._shape.bindings == "distinct"
        halves = rows[:, [1, 3, 2, 4]].copy("C")
        count_products(self._graph.index, halves, needs.copy(), distinct, counts)
        return counts

    def _by_order(self, rows: IntArray) -> list[int]:
        """The sizes if each body just compares a value of each head variable; else nothing."""
        shape = self._shape
        if shape.atoms != ((0, 1), (0, 2), (1, 3)) or shape.exceptions:
            return []
        if shape.comparisons not in ((("<", 2, 3),), (("<", 3, 2),)):
            return []
        roles = rows[:, [value - 1 for value in shape.comparisons[0][1:]]].tolist()
        sizes = [count_ordered(self._graph, x, y, shape.bindings == "distinct") for x, y in roles]
        return [] if None in sizes else [size or 0 for size in sizes]

    def _by_join(self, more: Sequence[Condition], rows: IntArray, limits: IntArray) -> IntArray:
        shape = self._shape
        plan = make_plan(
            [*shape.body(), *more], given=shape.constants, project=shape.head_variables
        )
        join = new_join(self._graph, plan, shape.roles, self._halt)
        counts = np.zeros(len(rows), np.int64)
        count_matches(self._graph.index, join, np.ascontiguousarray(rows), limits, counts)
        return counts


def with_measures(counts: pl.DataFrame, negative: bool = False) -> pl.DataFrame:
    """Add the ratios to the columns `COUNTS`. 0 / 0 is 0.

    A negative rule's confidence is the share of its instances that the graph lacks.
    """
    support, size, pca_size, head_size = map(pl.col, COUNTS)
    right = size - (pca_size - support) if negative else support
    return counts.with_columns(
        head_coverage=(support / head_size).fill_nan(0.0),
        confidence=(right / size).fill_nan(0.0),
        pca_confidence=(support / pca_size).fill_nan(0.0),
    )


def path_of(shape: Shape) -> list[tuple[int, int]]:
    """If the body is just a path of 2 or 3 roles across the head: each step's (atom, reversed)."""
    at, end = shape.atoms[0]
    if shape.exceptions or shape.comparisons or shape.constants or at == end:
        return []
    if not 3 <= len(shape.atoms) == len(shape.variables) <= 4:
        return []
    steps, left = [], dict(enumerate(shape.atoms[1:], start=1))
    while at != end and (onward := [atom for atom, ends in left.items() if at in ends]):
        x, y = left.pop(onward[0])
        steps.append((onward[0], int(y == at)))
        at = x if y == at else y
    return steps if at == end and not left else []
