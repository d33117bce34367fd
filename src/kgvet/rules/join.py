"""The one join: finds the bindings that meet a plan's tests, by backtracking.

Each level takes its candidates from the shortest of its lists and looks them up in the others, so
a hub is walked only when nothing narrower leads to the variable.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, edges, holds, sources
from kgvet.rules.plan import AT_MOST, DISTINCT, EDGE, EQUAL, LACKS, LESS, SOURCE, Plan

START = -1
"""The level to pass to `advance` for a join's first match."""


class Join(NamedTuple):
    """A `Plan` with its inputs and its state."""

    tests: IntArray
    first_test: IntArray
    anchor: int
    resume: int
    memory_row: IntArray
    """Each level's row of `spent`, or -1."""
    settles: BoolArray
    roles: IntArray
    registers: IntArray
    scale: IntArray
    value: FloatArray
    spans: IntArray
    """For each test that can supply candidates, its list as (start, end)."""
    cursor: IntArray
    """For each level: its next candidate, the end of its list, and the test that supplies it."""
    blocker: IntArray
    """For each level, the deepest earlier one whose value cut the search below it."""
    turns: IntArray
    """For each level, a number that stands for its present value: count << 8 | level."""
    spent: IntArray
    """For a value that has nothing more to give, the turn during which that stays so."""
    halt: BoolArray


def new_join(graph: Graph, plan: Plan, roles: int, halt: BoolArray) -> Join:
    """A join for rows that start with so many `roles`."""
    levels = len(plan.settles)
    compares = ((plan.tests[:, 0] >= LESS) & (plan.tests[:, 0] < DISTINCT)).any()
    scale, value = graph.entities.values if compares else (np.empty(0, np.int8), np.empty(0))
    return Join(
        tests=plan.tests,
        first_test=plan.first_test,
        anchor=plan.anchor,
        resume=plan.resume,
        memory_row=np.where(plan.remembers, np.cumsum(plan.remembers) - 1, -1),
        settles=plan.settles,
        roles=np.zeros(roles, np.int32),
        registers=np.zeros(len(plan.registers) + 1, np.int32),
        scale=scale,
        value=value,
        spans=np.zeros((len(plan.tests), 2), np.int64),
        cursor=np.zeros((levels, 3), np.int64),
        blocker=np.zeros(levels, np.int64),
        turns=np.arange(levels) + 256,
        spent=np.zeros((plan.remembers.sum(), len(graph.entities)), np.int64),
        halt=halt,
    )


@inline
def load(join: Join, row: IntArray) -> None:
    """Set the join's roles, and then its given values, from a row."""
    for i in range(len(row)):
        if i < len(join.roles):
            join.roles[i] = row[i]
        else:
            join.registers[len(join.cursor) + i - len(join.roles)] = row[i]


@kernel
def advance(index: Index, join: Join, level: int) -> bool:
    """Move to the next match, going on from `level`: `START`, or `join.resume` after a match.

    The match is then in `join.registers`. Once the search below a value is over, it is skipped
    for as long as the variables that affected that search keep their values. So a long path costs
    a few visits of each edge for each value of the anchor, however many ways there are to walk it.
    """
    cursor, registers, last = join.cursor, join.registers, len(join.cursor) - 1
    if level == START:
        level = 0
        cursor[0, 0], cursor[0, 1] = 0, 1
        join.turns[0] += 256
    while level >= 0:
        at = cursor[level, 0]
        if at == cursor[level, 1]:
            level -= 1
            if level > 0 and join.settles[level]:
                join.spent[join.memory_row[level], registers[level]] = join.turns[
                    join.blocker[level]
                ]
            if join.halt[0]:
                return False
            continue
        cursor[level, 0] = at + 1
        if level > 0:
            by_edge = join.tests[cursor[level, 2], 0] == EDGE
            candidate = index.target[at] if by_edge else index.source[at]
            row = join.memory_row[level]
            if (
                row >= 0
                and join.spent[row, candidate] == join.turns[join.spent[row, candidate] & 255]
            ):
                _block(join, join.spent[row, candidate] & 255, level)
                continue
            registers[level], join.blocker[level] = candidate, join.anchor
            join.turns[level] += 256
        if not _passes(index, join, level):
            continue
        if level == last:
            if join.memory_row[join.resume] >= 0:
                join.spent[join.memory_row[join.resume], registers[join.resume]] = join.turns[
                    join.anchor
                ]
            return True
        level += 1
        _enter(index, join, level)
    return False


@inline
def _block(join: Join, blocker: int, level: int) -> None:
    """Note that a candidate of `level` was passed over because of the value of an earlier one."""
    for between in range(blocker + 1, level):
        join.blocker[between] = max(join.blocker[between], blocker)


@inline
def _enter(index: Index, join: Join, level: int) -> None:
    """Find the level's lists, and point its cursor at the shortest."""
    shortest = -1
    for test in range(join.first_test[level], join.first_test[level + 1]):
        kind, role = join.tests[test, 0], join.roles[join.tests[test, 3]] ^ join.tests[test, 4]
        if kind == EDGE:
            low, high = edges(index, join.registers[join.tests[test, 1]], role)
        elif kind == SOURCE:
            low, high = sources(index, role)
        else:
            break
        join.spans[test, 0], join.spans[test, 1] = low, high
        if shortest < 0 or high - low < shortest:
            shortest = high - low
            join.cursor[level, 0], join.cursor[level, 1], join.cursor[level, 2] = low, high, test


@inline
def _passes(index: Index, join: Join, level: int) -> bool:
    for test in range(join.first_test[level], join.first_test[level + 1]):
        if level > 0 and test == join.cursor[level, 2]:
            continue
        kind, x_register = join.tests[test, 0], join.tests[test, 1]
        x, y = join.registers[x_register], join.registers[join.tests[test, 2]]
        if kind == EDGE:
            passes = holds(index.target, join.spans[test, 0], join.spans[test, 1], y)
        elif kind <= LACKS:
            low, high = edges(index, x, join.roles[join.tests[test, 3]] ^ join.tests[test, 4])
            passes = low < high if kind == SOURCE else holds(index.target, low, high, y)
            passes = passes != (kind == LACKS)
        elif kind == DISTINCT:
            passes = x != y
            if not passes:
                _block(join, x_register, level)
        else:
            passes = _compares(join, kind, x, y)
        if not passes:
            return False
    return True


@inline
def _compares(join: Join, kind: int, x: int, y: int) -> bool:
    """Values of one scale compare by size. Other terms are only equal or unequal."""
    alike = join.scale[x] != 0 and join.scale[x] == join.scale[y]
    if kind == LESS:
        return bool(alike and join.value[x] < join.value[y])
    if kind == AT_MOST:
        return bool(alike and join.value[x] <= join.value[y])
    return bool((join.value[x] == join.value[y] if alike else x == y) == (kind == EQUAL))


@kernel
def collect(
    index: Index, join: Join, row: IntArray, level: int, wanted: IntArray, out: IntArray
) -> int:
    """Copy the `wanted` registers of further matches into `out` until it is full; count them."""
    load(join, row)
    found = 0
    while found < len(out) and advance(index, join, level):
        for column in range(len(wanted)):
            out[found, column] = join.registers[wanted[column]]
        found += 1
        level = join.resume
    return found


@kernel
def first_matches(
    index: Index, join: Join, rows: IntArray, wanted: IntArray, out: IntArray
) -> None:
    """Copy the `wanted` registers of each row's first match into that row of `out`."""
    for i in range(len(rows)):
        collect(index, join, rows[i], START, wanted, out[i : i + 1])


@kernel
def count_matches(
    index: Index, join: Join, rows: IntArray, limits: IntArray, counts: IntArray
) -> None:
    """Count each row's matches, stopping at one more than its limit."""
    for i in range(len(rows)):
        load(join, rows[i])
        count, level = 0, START
        while count <= limits[i] and advance(index, join, level):
            count, level = count + 1, join.resume
        counts[i] = count
