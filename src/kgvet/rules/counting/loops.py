"""Counts r(x, y) & s(x, c) & t(x, c) => h(x, y): one step across the head, and a *loop* at x.

The general join would search x's edges for a loop once for each y, which at a hub costs the square
of its degree. Here they are searched once for each x.
"""

import numpy as np

from kgvet.compute import BoolArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, all_edges, edges, holds, sources
from kgvet.rules.counting.tally import (
    COUNT,
    FACT,
    KEY,
    Tally,
    add,
    must_stop,
    new_tally,
    settle,
    tally_rows,
)

ANY_ROLE = -1


def supported_loops(
    graph: Graph, steps: IntArray, distinct: bool, thresholds: IntArray, most: int, halt: BoolArray
) -> IntArray:
    """For rows of the roles h and r from x, each loop with enough support, as (row, s, t, support).

    Of the two roles of a loop, s is the lower.
    """

    def count(tally: Tally, first: int) -> int:
        loops = new_tally(len(tally.cells), halt)
        return _count_supports(graph.index, steps, distinct, loops, thresholds, tally, first)

    row, key, support = tally_rows(count, len(steps), most, halt).T
    return np.column_stack([row, key >> 32, key & 0xFFFFFFFF, support])


@kernel
def _count_supports(
    index: Index,
    steps: IntArray,
    distinct: bool,
    loops: Tally,
    thresholds: IntArray,
    tally: Tally,
    first: int,
) -> int:
    """A row costs the degree of each x, and the number of its kinds of loop for each y."""
    for row in range(first, len(steps)):
        low, high = sources(index, steps[row, 0])
        for x in index.source[low:high]:
            head, step = edges(index, x, steps[row, 0]), edges(index, x, steps[row, 1])
            if step[0] < step[1]:
                _find_loops(index, x, distinct, loops)
            if must_stop(loops):
                tally.sizes[0] = len(tally.used)  # Ask for larger tables.
            if must_stop(tally):
                return row
            kinds = loops.used[: loops.sizes[0]]
            for edge in range(head[0], head[1] if len(kinds) else head[0]):
                y = index.target[edge]
                if holds(index.target, step[0], step[1], y) and not (distinct and y == x):
                    for kind in kinds:
                        loop = loops.cells[kind]
                        if not (distinct and loop[COUNT] == 1 and loop[FACT] == y):
                            add(tally, loop[KEY], edge)
            for kind in kinds:
                loops.cells[kind, COUNT] = 0
            loops.sizes[0] = 0
        if not settle(tally, row, thresholds[row]):
            return row
    return len(steps)


@inline
def _find_loops(index: Index, x: int, distinct: bool, loops: Tally) -> None:
    """For each two roles, count the entities that both lead to from x. The last one is kept."""
    low, high = all_edges(index, x)
    for edge in range(low, high):
        c, other = index.near[edge], edge + 1
        while other < high and index.near[other] == c and not (distinct and c == x):
            s, t = np.int64(index.near_role[edge]), np.int64(index.near_role[other])
            add(loops, min(s, t) << 32 | max(s, t), c)
            other += 1


@kernel
def count_bodies(
    index: Index, rows: IntArray, distinct: bool, counts: IntArray, halt: BoolArray
) -> None:
    """Count the pairs (x, y) for rows of five roles: r, s and t, one that x must have, and one that
    y must have. The last two may be `ANY_ROLE`. A row costs about as much as r has facts."""
    for i in range(len(rows)):
        row = rows[i]
        low, high = sources(index, row[0])
        for x in index.source[low : low if halt[0] else high]:
            ways, last = _two_ways(index, x, row[1], row[2], distinct)
            if ways and _has(index, x, row[3]):
                start, end = edges(index, x, row[0])
                for y in index.target[start:end]:
                    repeats = distinct and (y == x or (ways == 1 and y == last))
                    counts[i] += not repeats and _has(index, y, row[4])


@inline
def _two_ways(index: Index, x: int, s: int, t: int, distinct: bool) -> tuple[int, int]:
    """How many entities both roles lead to from x, counted up to 2; and the last of them."""
    few, many = edges(index, x, s), edges(index, x, t)
    if few[1] - few[0] > many[1] - many[0]:
        few, many = many, few
    ways, last = 0, -1
    for c in index.target[few[0] : few[1]]:
        if holds(index.target, many[0], many[1], c) and not (distinct and c == x):
            ways, last = ways + 1, c
            if ways == 2:
                break
    return ways, last


@inline
def _has(index: Index, entity: int, role: int) -> bool:
    if role == ANY_ROLE:
        return True
    low, high = edges(index, entity, role)
    return low < high
