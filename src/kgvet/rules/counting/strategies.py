"""The ways to count a shape. `STRATEGIES` lists them, and the first that fits is taken."""

from dataclasses import replace

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.rules.counting.general import Counter
from kgvet.rules.counting.loops import ANY_ROLE, count_bodies, supported_loops
from kgvet.rules.counting.paths import count_pairs, new_lanes
from kgvet.rules.counting.products import count_ordered, count_products
from kgvet.rules.counting.squares import MAX_ROLES, squares
from kgvet.rules.counting.tally import NO_LIMIT
from kgvet.rules.counting.triangles import across_heads, connected_pairs
from kgvet.rules.shape import Shape

_FEW_EDGES = 256


class _Path(Counter):
    """The body is a path from one end of the head to the other. Mining finds it in one step."""

    @property
    def parent(self) -> Shape:
        return Shape(self._shape.atoms[:1])

    def steps_to_extend(
        self, parents: IntArray, support: IntArray, only_role: int | None
    ) -> FloatArray:
        return np.zeros(len(parents))

    def extend(
        self, parents: IntArray, thresholds: IntArray, most: int, only_role: int | None
    ) -> tuple[IntArray, IntArray]:
        return across_heads(self._graph, self._shape, parents, thresholds, most, self._halt)


class OneStep(_Path):
    """As in r(b, a) => h(a, b)."""

    @staticmethod
    def fits(shape: Shape, graph: Graph) -> bool:
        return len(shape.path) == 1

    def connected_instances(self, row: IntArray) -> IntArray:
        pairs = self._graph.pairs_of(self._shape.path_roles(row[None])[0, 0])
        return pairs[pairs[:, 0] != pairs[:, 1]] if self._distinct else pairs


class _LongPath(_Path):
    """Its pairs are counted in bit lanes, from 64 start entities at a time."""

    def pca_body_sizes(self, rows: IntArray, limits: IntArray) -> IntArray:
        return self._pairs(self._shape.path_roles(rows), rows[:, 0], limits)

    def rough_sizes(self, rows: IntArray, limits: IntArray, starts: IntArray) -> IntArray:
        """Body sizes and PCA body sizes, each from at most so many of the start entities."""
        paths = self._shape.path_roles(rows)
        # Few starts are quicker to count from, but each of many stands better for the others.
        even = self._from_an_end(paths, fewer_starts=False)
        cases = (even, even[:, 0]), (paths, rows[:, 0])
        return np.array([self._pairs(*case, limits, starts) for case in cases])

    def _sizes(self, bodies: IntArray, limits: IntArray) -> IntArray:
        paths = self._from_an_end(self._shape.path_roles(bodies), fewer_starts=True)
        return self._pairs(paths, paths[:, 0], limits)

    def _from_an_end(self, paths: IntArray, *, fewer_starts: bool) -> IntArray:
        backwards, starts = paths[:, ::-1] ^ 1, self._graph.source_counts
        turned = (starts[backwards[:, 0]] < starts[paths[:, 0]]) == fewer_starts
        return np.where(turned[:, None], backwards, paths)

    def _pairs(
        self,
        paths: IntArray,
        needs: IntArray,
        limits: IntArray,
        starts: IntArray | int = NO_LIMIT,
        widest: int = NO_LIMIT,
    ) -> IntArray:
        lanes = new_lanes(len(self._graph.entities), self._distinct, widest, self._halt)
        counts, most = np.zeros(len(paths), np.int64), np.full(len(paths), starts, np.int64)
        count_pairs(self._graph.index, lanes, paths.copy("C"), needs.copy(), limits, most, counts)
        return counts


class TwoSteps(_LongPath):
    """As in r(a, c) & s(c, b) => h(a, b)."""

    @staticmethod
    def fits(shape: Shape, graph: Graph) -> bool:
        return len(shape.path) == 2

    def connected_instances(self, row: IntArray) -> IntArray:
        first, second = self._shape.path_roles(row[None])[0].tolist()
        return connected_pairs(self._graph, first, second, self._distinct, self._halt)


class ThreeSteps(_LongPath):
    """As in r(a, c) & s(c, d) & t(d, b) => h(a, b)."""

    @staticmethod
    def fits(shape: Shape, graph: Graph) -> bool:
        return len(shape.path) == 3 and 2 * len(graph.relations) <= MAX_ROLES

    def pca_body_sizes(self, rows: IntArray, limits: IntArray) -> IntArray:
        """Most paths through a hub are far past their limit, as a few of its edges show."""
        sizes, limited = np.zeros(len(rows), np.int64), limits < NO_LIMIT
        paths, needs = self._shape.path_roles(rows[limited]), rows[limited, 0]
        sizes[limited] = self._pairs(paths, needs, limits[limited], widest=_FEW_EDGES)
        undecided = sizes <= limits
        sizes[undecided] = super().pca_body_sizes(rows[undecided], limits[undecided])
        return sizes

    def extend(
        self, parents: IntArray, thresholds: IntArray, most: int, only_role: int | None
    ) -> tuple[IntArray, IntArray]:
        return squares(self._graph, self._shape, parents, thresholds, most, self._halt)


class Loop(Counter):
    """As in r(a, b) & s(a, c) & t(a, c) => h(a, b), or with the loop at b."""

    @staticmethod
    def fits(shape: Shape, graph: Graph) -> bool:
        is_plain = not (shape.exceptions or shape.comparisons)
        return is_plain and shape.atoms in [((0, 1), (0, 1), (x, 2), (x, 2)) for x in (0, 1)]

    @property
    def _end(self) -> int:
        """The head's variable that has the loop: 0 or 1."""
        return self._shape.atoms[2][0]

    @property
    def parent(self) -> Shape:
        return replace(self._shape, atoms=self._shape.atoms[:2])

    def steps_to_extend(
        self, parents: IntArray, support: IntArray, only_role: int | None
    ) -> FloatArray:
        return np.zeros(len(parents))

    def extend(
        self, parents: IntArray, thresholds: IntArray, most: int, only_role: int | None
    ) -> tuple[IntArray, IntArray]:
        steps = parents ^ self._end
        found = supported_loops(self._graph, steps, self._distinct, thresholds, most, self._halt)
        return np.column_stack([parents[found[:, 0]], found[:, 1:3]]).astype(np.int32), found[:, 3]

    def pca_body_sizes(self, rows: IntArray, limits: IntArray) -> IntArray:
        return self._pairs(rows, rows[:, 0])

    def _sizes(self, bodies: IntArray, limits: IntArray) -> IntArray:
        return self._pairs(bodies, ANY_ROLE)

    def _pairs(self, rows: IntArray, role_of_first_end: IntArray | int) -> IntArray:
        roles, counts = np.full((len(rows), 5), ANY_ROLE), np.zeros(len(rows), np.int64)
        roles[:, :3], roles[:, 3 + self._end] = rows[:, 1:] ^ [self._end, 0, 0], role_of_first_end
        count_bodies(self._graph.index, roles, self._distinct, counts, self._halt)
        return counts


class Product(Counter):
    """As in r(a, "x") & s(b, "y") => h(a, b), whose size is a product of two counts."""

    @staticmethod
    def fits(shape: Shape, graph: Graph) -> bool:
        is_plain = not (shape.exceptions or shape.comparisons)
        return is_plain and shape.atoms == ((0, 1), (0, ~0), (1, ~1))

    def pca_body_sizes(self, rows: IntArray, limits: IntArray) -> IntArray:
        return self._products(rows, rows[:, 0])

    def _sizes(self, bodies: IntArray, limits: IntArray) -> IntArray:
        return self._products(bodies, bodies[:, 1])

    def _products(self, rows: IntArray, needs: IntArray) -> IntArray:
        counts, halves = np.zeros(len(rows), np.int64), rows[:, [1, 3, 2, 4]].copy("C")
        count_products(self._graph.index, halves, needs.copy(), self._distinct, counts)
        return counts


class Ordering(Counter):
    """As in r(a, c) & s(b, d) & c < d => not h(a, b), whose size comes from sorting the values."""

    @staticmethod
    def fits(shape: Shape, graph: Graph) -> bool:
        compares = shape.comparisons in ((("<", 2, 3),), (("<", 3, 2),))
        return compares and shape.atoms == ((0, 1), (0, 2), (1, 3)) and not shape.exceptions

    def _sizes(self, bodies: IntArray, limits: IntArray) -> IntArray:
        roles = bodies[:, [value - 1 for value in self._shape.comparisons[0][1:]]].tolist()
        sizes = [count_ordered(self._graph, x, y, self._distinct) for x, y in roles]
        return super()._sizes(bodies, limits) if None in sizes else np.array(sizes, np.int64)


STRATEGIES: tuple[type[Counter], ...] = (
    OneStep,
    TwoSteps,
    ThreeSteps,
    Loop,
    Product,
    Ordering,
    Counter,
)
"""The general join comes last, since it fits every shape."""


def counter_for(graph: Graph, shape: Shape, halt: BoolArray) -> Counter:
    """The quickest exact way to count a shape. Its kernels stop early once `halt[0]` is set."""
    return next(each for each in STRATEGIES if each.fits(shape, graph))(graph, shape, halt)
