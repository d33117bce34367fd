"""Support of the two commonest shapes: one role across the head, and a path of two."""

import numpy as np

from kgvet.arrays import offsets
from kgvet.compute import AHEAD, BoolArray, IntArray, inline, kernel, prefetch
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, all_edges, degree, edges, first_at_least, first_from, sources
from kgvet.rules.counting.tally import NO_LIMIT, Tally, add, must_stop, settle, tally_rows
from kgvet.rules.shape import Shape

PARALLEL, TRIANGLE = ((0, 1), (0, 1)), ((0, 1), (0, 2), (1, 2))

# A pair's *hub* is its end of higher degree. The kernels take rows of these: the two ends, 1 if
# the hub is the second, and each end's span of `index.near`.
_HUB, _OTHER, _SIDE, _HUB_LOW, _HUB_HIGH, _LOW, _HIGH = range(7)
_ROLES, _PATHS, _EVERY_PATH = 1, 2, 4
"""What to tally. With the last, a pair counts for each middle entity, and not just once."""


def across_heads(
    graph: Graph, shape: Shape, heads: IntArray, thresholds: IntArray, most: int, halt: BoolArray
) -> tuple[IntArray, IntArray]:
    """The rows of `PARALLEL` or `TRIANGLE` that have enough support; and that support."""
    roles, kinds = heads[:, 0].tolist(), _PATHS if len(shape.path) == 2 else _ROLES
    own = [graph.pairs_of(role) for role in roles]
    pairs = _by_hub(graph, np.concatenate([graph.facts[:0, ::2], *own]))
    starts = offsets(graph.relation_sizes[heads[:, 0] >> 1])
    marks = np.zeros(0, np.int64)
    if kinds == _PATHS:  # The facts of one hub come together, to share the marks of its edges.
        order = np.argsort(np.repeat(np.arange(len(own)) << 32, np.diff(starts)) | pairs[:, _HUB])
        pairs, marks = pairs.take(order, axis=0), np.zeros(len(graph.entities), np.int64)
    distinct = shape.bindings == "distinct"

    def count(tally: Tally, first: int) -> int:
        return _count(graph.index, pairs, starts, kinds, distinct, marks, thresholds, tally, first)

    head, key, support = tally_rows(count, len(heads), most, halt).T
    rows = np.column_stack([heads[head], key >> 32, key]).astype(np.int32)
    return rows[:, : shape.roles], support


def paths_between(
    graph: Graph, pairs: IntArray, halt: BoolArray
) -> tuple[IntArray, IntArray, IntArray]:
    """The paths of one or two roles that join each pair of distinct entities, each kind once.

    Returns the pair that each belongs to; rows of the roles that lead from the pair's two ends to
    the entity between them, of which the second is -1 where one role joins the pair; and how many
    paths there are of the kind.
    """
    given = _by_hub(graph, pairs), np.arange(len(pairs) + 1), _ROLES | _PATHS | _EVERY_PATH, True
    marks, once = np.zeros(0, np.int64), np.ones(len(pairs), np.int64)

    def count(tally: Tally, first: int) -> int:
        return _count(graph.index, *given, marks, once, tally, first)

    pair, key, paths = tally_rows(count, len(pairs), NO_LIMIT, halt).T
    return pair, np.column_stack([key >> 32, key]).astype(np.int32), paths


def _by_hub(graph: Graph, pairs: IntArray) -> IntArray:
    rows = np.empty((len(pairs), 7), np.int64)
    _fill_by_hub(graph.index, np.ascontiguousarray(pairs, np.int32), rows)
    return rows


@kernel
def _fill_by_hub(index: Index, pairs: IntArray, rows: IntArray) -> None:
    for at in range(len(pairs)):
        for end in range(2):
            prefetch(index.entity_slots, pairs[min(at + 2 * AHEAD, len(pairs) - 1), end])
            later = pairs[min(at + AHEAD, len(pairs) - 1), end]
            prefetch(index.slot_edges, index.entity_slots[later])
            prefetch(index.slot_edges, index.entity_slots[later + 1])
        row, side = rows[at], int(degree(index, pairs[at, 1]) > degree(index, pairs[at, 0]))
        row[_HUB], row[_OTHER], row[_SIDE] = pairs[at, side], pairs[at, 1 - side], side
        row[_HUB_LOW], row[_HUB_HIGH] = all_edges(index, row[_HUB])
        row[_LOW], row[_HIGH] = all_edges(index, row[_OTHER])


@kernel
def _count(
    index: Index,
    pairs: IntArray,
    starts: IntArray,
    kinds: int,
    distinct: bool,
    marks: IntArray,
    thresholds: IntArray,
    tally: Tally,
    first: int,
) -> int:
    """Tally what joins the pairs of each row. A pair costs the degree of its other end.

    A hub's neighbours are marked if enough pairs will share that work, and searched otherwise.
    """
    for row in range(first, len(thresholds)):
        hub_end, marked = starts[row], False
        for at in range(starts[row], starts[row + 1]):
            if must_stop(tally):
                return row
            # On a large graph, nearly all of the time would go into waiting for these.
            later = pairs[min(at + AHEAD, len(pairs) - 1)]
            prefetch(index.near, later[_LOW])
            prefetch(index.near, later[_HUB_LOW])
            prefetch(index.near_role, later[_LOW])
            pair = pairs[at]
            if at == hub_end and len(marks):
                work = 0
                while hub_end < starts[row + 1] and pairs[hub_end, _HUB] == pair[_HUB]:
                    work += pairs[hub_end, _HIGH] - pairs[hub_end, _LOW]
                    hub_end += 1
                marked = hub_end - at > 2 and 8 * work > pair[_HUB_HIGH] - pair[_HUB_LOW]
                if marked:
                    _mark(index, pair[_HUB_LOW], pair[_HUB_HIGH], marks)
            if not (distinct and pair[_HUB] == pair[_OTHER]):
                if kinds & _ROLES:
                    _add_roles(index, pair, at, tally)
                if kinds & _PATHS:
                    fact = -1 if kinds & _EVERY_PATH else at
                    _add_paths(index, pair, fact, distinct, marked, marks, tally)
        if not settle(tally, row, thresholds[row]):
            return row
    return len(thresholds)


@inline
def _mark(index: Index, low: int, high: int, marks: IntArray) -> None:
    """Mark each neighbour with its first place in `index.near`. Old marks lie outside that span."""
    for at in range(high - 1, low - 1, -1):
        marks[index.near[at]] = at


@inline
def _add_roles(index: Index, pair: IntArray, fact: int, tally: Tally) -> None:
    at = first_at_least(index.near, pair[_LOW], pair[_HIGH], pair[_HUB])
    while at < pair[_HIGH] and index.near[at] == pair[_HUB]:
        add(tally, np.int64(index.near_role[at] ^ 1 ^ pair[_SIDE]) << 32 | 0xFFFFFFFF, fact)
        at += 1


@inline
def _add_paths(
    index: Index,
    pair: IntArray,
    fact: int,
    distinct: bool,
    marked: bool,
    marks: IntArray,
    tally: Tally,
) -> None:
    side, hub_low, hub_high = pair[_SIDE], pair[_HUB_LOW], pair[_HUB_HIGH]
    searched = hub_low
    for edge in range(pair[_LOW], pair[_HIGH]):
        shared = index.near[edge]
        if marked:
            at = marks[shared]
        else:
            at = searched = first_from(index.near, searched, hub_high, shared)
        if at < hub_low or (distinct and (shared == pair[_HUB] or shared == pair[_OTHER])):
            continue
        while at < hub_high and index.near[at] == shared:
            of_hub, of_other = np.int64(index.near_role[at]), np.int64(index.near_role[edge])
            add(
                tally,
                of_hub << 32 * (1 - side) | of_other << 32 * side,
                shared if fact < 0 else fact,
            )
            at += 1


def connected_pairs(
    graph: Graph, first: int, second: int, distinct: bool, halt: BoolArray
) -> IntArray:
    """The pairs at the ends of a path of these two roles that some fact also connects directly."""
    found, size = np.empty(0, np.int64), 1 << 18
    while size > len(found):
        found = np.empty(size, np.int64)
        size = _list_connected(graph.index, first ^ 1, second, distinct, found, halt)
    found = np.sort(found[:size])
    found = found[np.diff(found, prepend=-1) != 0]
    return np.column_stack([found >> 32, found & 0xFFFFFFFF])


@kernel
def _list_connected(
    index: Index, to_x: int, to_y: int, distinct: bool, out: IntArray, halt: BoolArray
) -> int:
    """Count the connected pairs that one entity reaches by the two roles, once for each entity.

    Those that fit go to `out` as x << 32 | y. Each member of the smaller side is intersected with
    the larger, by leaps, so a hub between them costs far less than its pairs.
    """
    count, (first, last) = 0, sources(index, to_x)
    for middle in index.source[first:last]:
        few, many = edges(index, middle, to_x), edges(index, middle, to_y)
        swapped = few[1] - few[0] > many[1] - many[0]
        if swapped:
            few, many = many, few
        for x in index.target[few[0] : few[1]]:
            near, end = all_edges(index, x)
            at = many[0]
            while near < end and at < many[1] and not halt[0]:
                y = index.target[at]
                if index.near[near] < y:
                    near = first_from(index.near, near, end, y)
                elif index.near[near] > y:
                    at = first_from(index.target, at, many[1], index.near[near])
                else:
                    if count < len(out):
                        out[count] = np.int64(y) << 32 | x if swapped else np.int64(x) << 32 | y
                    count += not distinct or (x != y and x != middle and y != middle)
                    at += 1
    return count
