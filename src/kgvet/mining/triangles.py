"""Support of the commonest shape, a path of two links across the head, by listing triangles."""

import numpy as np

from kgvet.compute import BoolArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, all_edges, degree, edges, first_from, sources
from kgvet.mining.tally import Tally, add, must_stop, settle, tally_rows
from kgvet.rules.shape import Shape

TRIANGLE = ((0, 1), (0, 2), (1, 2))


def triangles(
    graph: Graph, shape: Shape, heads: IntArray, thresholds: IntArray, most: int, halt: BoolArray
) -> tuple[IntArray, IntArray]:
    """The rows of `TRIANGLE` for these heads that have enough support; and that support."""
    marks = np.zeros(len(graph.entities), np.int64)
    distinct = shape.bindings == "distinct"

    def count(tally: Tally, first: int) -> int:
        return _count_triangles(graph.index, heads, distinct, marks, thresholds, tally, first)

    head, key, support = tally_rows(count, len(heads), most, halt).T
    return np.column_stack([heads[head], key >> 32, key & 0xFFFFFFFF]).astype(np.int32), support


def paths_between(graph: Graph, pairs: IntArray, halt: BoolArray) -> tuple[IntArray, IntArray]:
    """The paths of one or two links that join each pair of distinct entities, each kind once.

    Returns the pair that each belongs to, and rows of the links that lead from the pair's two
    ends to the entity between them. The second is -1 where one link joins the pair.
    """

    def count(tally: Tally, first: int) -> int:
        return _count_paths(graph.index, pairs, marks, tally, first)

    marks = np.zeros(0, np.int64)
    pair, key, _ = tally_rows(count, len(pairs), np.iinfo(np.int64).max, halt).T
    return pair, np.column_stack([key >> 32, key]).astype(np.int32)


@kernel
def _count_paths(index: Index, pairs: IntArray, marks: IntArray, tally: Tally, first: int) -> int:
    for row in range(first, len(pairs)):
        x, y = pairs[row, 0], pairs[row, 1]
        side = degree(index, y) > degree(index, x)
        _add_fact(
            index, pairs[row, int(side)], pairs[row, 1 - side], side, True, False, marks, tally
        )
        low, high = all_edges(index, x)
        at = first_from(index.near, low, high, y)
        while at < high and index.near[at] == y:
            add(tally, np.int64(index.near_link[at]) << 32 | 0xFFFFFFFF, 0)
            at += 1
        if not settle(tally, row, 1):
            return row
    return len(pairs)


@kernel
def _count_triangles(
    index: Index,
    heads: IntArray,
    distinct: bool,
    marks: IntArray,
    thresholds: IntArray,
    tally: Tally,
    first: int,
) -> int:
    """Tally the two links by which the ends of each head fact reach a shared neighbour.

    A fact is taken from its end of higher degree, the *hub*, and costs the degree of its other end.
    The hub's neighbours are marked if enough facts will share that work, and searched otherwise.
    """
    for row in range(first, len(heads)):
        for side in range(2):
            link = heads[row, 0] ^ side
            low, high = sources(index, link)
            for hub in index.source[low:high]:
                if must_stop(tally):
                    return row
                start, end = edges(index, hub, link)
                size, work = degree(index, hub), 0
                for other in index.target[start:end]:
                    if degree(index, other) + side <= size:
                        work += degree(index, other)
                marked = 8 * work > size
                if marked:
                    mark_neighbours(index, hub, marks)
                for other in index.target[start:end]:
                    if degree(index, other) + side <= size and not (distinct and other == hub):
                        _add_fact(index, hub, other, side, distinct, marked, marks, tally)
        if not settle(tally, row, thresholds[row]):
            return row
    return len(heads)


@inline
def mark_neighbours(index: Index, entity: int, marks: IntArray) -> None:
    """Mark each neighbour with its first place in `index.near`. Old marks lie outside that span."""
    low, high = all_edges(index, entity)
    for at in range(high - 1, low - 1, -1):
        marks[index.near[at]] = at


@inline
def _add_fact(
    index: Index,
    hub: int,
    other: int,
    side: int,
    distinct: bool,
    marked: bool,
    marks: IntArray,
    tally: Tally,
) -> None:
    fact = (np.int64(hub) << 32 | other) ^ -side
    hub_low, hub_high = all_edges(index, hub)
    low, high = all_edges(index, other)
    searched = hub_low
    for edge in range(low, high):
        shared = index.near[edge]
        if marked:
            at = marks[shared]
        else:
            at = searched = first_from(index.near, searched, hub_high, shared)
        if at < hub_low or (distinct and shared in (hub, other)):
            continue
        other_link = np.int64(index.near_link[edge]) << 32 * side
        while at < hub_high and index.near[at] == shared:
            add(tally, np.int64(index.near_link[at]) << 32 * (1 - side) | other_link, fact)
            at += 1
