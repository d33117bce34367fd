"""Sizes of bodies that have a separate half for each head variable, without pairing them up."""

import numpy as np

from kgvet.compute import FloatArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, edges, holds, sources


@kernel
def count_products(
    index: Index, halves: IntArray, needs: IntArray, distinct: bool, counts: IntArray
) -> None:
    """Count the pairs (x, y) for rows of (link, constant, link, constant), in time |x| + |y|.

    The first link leads from x to its constant, and the second from y. Only an x that has the link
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
    """The pairs (x, y) where x's link `lower` leads to a smaller value than y's link `higher`.

    None unless both are value links of one scale.
    """
    scale = value_scale(graph, lower)
    if not scale or scale != value_scale(graph, higher):
        return None
    (xs, least, _), (ys, _, most) = value_ranges(graph, lower), value_ranges(graph, higher)
    pairs = np.searchsorted(np.sort(least), most[~np.isnan(most)]).sum()
    _, x, y = np.intersect1d(xs, ys, assume_unique=True, return_indices=True)
    return int(pairs - distinct * (least[x] < most[y]).sum())


def value_scale(graph: Graph, link: int) -> int:
    """The one scale of the values that a link leads to, if these are no fact's subjects; else 0."""
    values = graph.sources(link ^ 1)
    values = values[graph.entities.values[0][values] > 0]
    scales = np.unique(graph.entities.values[0][values])
    return int(scales[0]) if len(scales) == 1 and not graph.are_subjects(values).any() else 0


def value_ranges(graph: Graph, link: int) -> tuple[IntArray, FloatArray, FloatArray]:
    """The entities that have a link, and the least and the greatest value that it gives each."""
    entities = graph.sources(link)
    rows, targets = graph.all_targets(entities, np.full(len(entities), link))
    starts, values = np.flatnonzero(np.diff(rows, prepend=-1)), graph.entities.values[1][targets]
    return entities, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
