"""Sizes of bodies that have a separate half for each head variable, without pairing them up."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from kgvet.compute import FloatArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, edges, holds, sources


@kernel
def count_products(
    index: Index, halves: IntArray, needs: IntArray, distinct: bool, counts: IntArray
) -> None:
    """Count the pairs (x, y) for rows of (role, constant, role, constant), in time |x| + |y|.

    The first role leads from x to its constant, and the second from y. Only an x that has the role
    `needs[i]` counts.
    """
    for i in range(len(halves)):
        low, high = edges(index, halves[i, 1], halves[i, 0] ^ 1)
        other_low, other_high = edges(index, halves[i, 3], halves[i, 2] ^ 1)
        need_low, need_high = sources(index, needs[i])
        counts[i] = 0
        for x in index.target[low:high]:
            if needs[i] == halves[i, 0] or holds(index.source, need_low, need_high, x):
                itself = distinct and holds(index.target, other_low, other_high, x)
                counts[i] += other_high - other_low - itself


def count_ordered(graph: Graph, lower: int, higher: int, distinct: bool) -> int | None:
    """The pairs (x, y) where x's role `lower` leads to a smaller value than y's role `higher`.

    None unless both are value roles of one scale.
    """
    roles = value_roles(graph)
    if not {lower, higher} <= roles.keys() or roles[lower].scale != roles[higher].scale:
        return None
    (_, xs, least, _), (_, ys, _, most) = roles[lower], roles[higher]
    pairs = np.searchsorted(np.sort(least), most[~np.isnan(most)]).sum()
    _, x, y = np.intersect1d(xs, ys, assume_unique=True, return_indices=True)
    return int(pairs - distinct * (least[x] < most[y]).sum())


class Values(NamedTuple):
    """The entities that have a role, and the least and the greatest value that it gives each."""

    scale: int
    entities: IntArray
    least: FloatArray
    most: FloatArray


_VALUE_ROLES: WeakKeyDictionary[Graph, dict[int, Values]] = WeakKeyDictionary()


def value_roles(graph: Graph) -> dict[int, Values]:
    """The roles that lead to values of one scale, none of which is a fact's subject."""
    if graph not in _VALUE_ROLES:
        roles = range(0, 2 * len(graph.relations), 2)
        _VALUE_ROLES[graph] = {role: values for role in roles if (values := _values(graph, role))}
    return _VALUE_ROLES[graph]


def _values(graph: Graph, role: int) -> Values | None:
    (scale, value) = graph.entities.values
    entities = graph.sources(role)
    targets = graph.sources(role ^ 1)
    targets = targets[scale[targets] > 0]
    if len(scales := np.unique(scale[targets])) != 1 or graph.are_subjects(targets).any():
        return None
    facts = graph.facts_of(role >> 1)
    starts, values = np.flatnonzero(np.diff(facts[:, 0], prepend=-1)), value[facts[:, 2]]
    return Values(
        int(scales[0]), entities, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    )
