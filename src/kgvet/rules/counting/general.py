"""Counting by the general join, which fits every shape.

Rows are *turned* so that the head's role leads from the side that PCA confidence looks at: the
more functional one, or the variable if the other is a constant.
"""

from collections.abc import Sequence

import numpy as np

from kgvet.arrays import distinct_rows
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.rules.counting.extend import extend, steps_to_extend
from kgvet.rules.counting.tally import NO_LIMIT
from kgvet.rules.join import count_matches, new_join
from kgvet.rules.plan import SOURCE, Condition, make_plan
from kgvet.rules.shape import Shape


class Counter:
    """Counts the rows of one shape. A subclass overrides what it can count more quickly."""

    def __init__(self, graph: Graph, shape: Shape, halt: BoolArray) -> None:
        self._graph, self._shape, self._halt = graph, shape, halt
        self._distinct = shape.bindings == "distinct"

    @staticmethod
    def fits(shape: Shape, graph: Graph) -> bool:
        """Whether this class can count the shape on this graph."""
        return True

    def counts(self, rows: IntArray) -> IntArray:
        """Each row's support, body size and PCA body size."""
        pca_sizes = self.pca_body_sizes(rows, np.full(len(rows), NO_LIMIT))
        return np.column_stack([self.supports(rows), self.body_sizes(rows), pca_sizes])

    def supports(self, rows: IntArray) -> IntArray:
        return self._matches([self._shape.head()], rows, np.full(len(rows), NO_LIMIT))

    def pca_body_sizes(self, rows: IntArray, limits: IntArray) -> IntArray:
        """Each size is exact up to its row's limit, and past that only known to be larger."""
        side = self._shape.atoms[0][0]
        bodies, limits, back = self._distinct_bodies(rows, limits, with_head_role=True)
        return self._matches([Condition(SOURCE, side, side)], bodies, limits)[back]

    def body_sizes(self, rows: IntArray, limits: IntArray | int = NO_LIMIT) -> IntArray:
        """Each size is exact up to its row's limit. Rows that share a body are counted once."""
        bodies, limits, back = self._distinct_bodies(rows, limits, with_head_role=False)
        return self._sizes(bodies, limits)[back]

    def connected_instances(self, row: IntArray) -> IntArray | None:
        """The instances whose two ends some fact connects, if there is a quick way to list them."""
        return None

    @property
    def parent(self) -> Shape:
        """The shorter shape whose rows `extend` takes."""
        return self._shape.without_last_atom()

    def extend(
        self, parents: IntArray, thresholds: IntArray, most: int, only_role: int | None
    ) -> tuple[IntArray, IntArray]:
        """The rows that extend these rows of `parent` and have enough support; and that support.

        The shape's atoms are in the miner's order. With an `only_role`, a new atom with a constant
        has that role. More than `most` rows are an error.
        """
        role = -1 if only_role is None else only_role
        return extend(self._graph, self._shape, parents, thresholds, most, self._halt, role)

    def steps_to_extend(
        self, parents: IntArray, support: IntArray, only_role: int | None
    ) -> FloatArray:
        """Roughly how many edges `extend` reads for each row, where a hub could make that many."""
        if only_role is not None and self._shape.atoms[-1][1] < 0:
            return np.zeros(len(parents))  # Of a hub's edges, only its types are read.
        return steps_to_extend(self._graph, self._shape, parents, support)

    def _sizes(self, bodies: IntArray, limits: IntArray) -> IntArray:
        """The sizes of bodies that all differ."""
        return self._matches([], bodies, limits)

    def _distinct_bodies(
        self, rows: IntArray, limits: IntArray | int, with_head_role: bool
    ) -> tuple[IntArray, IntArray, IntArray]:
        """The distinct bodies, their limits, and which of them each row has."""
        shape, bodies = self._shape, rows.copy()
        bodies[:, 0] *= with_head_role
        for end in set(shape.atoms[0]) - {end for c in shape.body() for end in (c.x, c.y)}:
            bodies[:, shape.roles + ~end] = 0
        bodies, back = distinct_rows(bodies)
        highest = np.zeros(len(bodies), np.int64)
        np.maximum.at(highest, back, limits)
        return bodies, highest, back

    def _matches(self, more: Sequence[Condition], rows: IntArray, limits: IntArray) -> IntArray:
        shape = self._shape
        plan = make_plan(
            [*shape.body(), *more], given=shape.constants, project=shape.head_variables
        )
        join = new_join(self._graph, plan, shape.roles, self._halt)
        counts = np.zeros(len(rows), np.int64)
        count_matches(self._graph.index, join, np.ascontiguousarray(rows), limits, counts)
        return counts
