"""Counts, for every atom that could be an exception to a rule, the instances that it would remove.

An exception removes an instance only if it holds for every way in which the body yields that.
"""

from itertools import combinations

import numpy as np
import polars as pl

from kgvet.arrays import offsets
from kgvet.compute import BoolArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, all_edges, first_at_least, has_edge
from kgvet.rules.counting.tally import (
    COUNT,
    FACT,
    NO_LIMIT,
    Tally,
    add,
    cell_of,
    must_stop,
    settle,
    tally_rows,
)
from kgvet.rules.join import START, Join, advance, load
from kgvet.rules.sampling import Sample, ticket
from kgvet.rules.shape import Ends, Shape
from kgvet.rules.witnesses import with_ends, witness_join

MOST_VALUES = 64
"""An entity with more values for a role offers none of them as a constant."""

_MOST_WITNESSES = 64
_BITS = 20
_LOW_BITS = (1 << _BITS) - 1


def places(shape: Shape) -> list[Ends]:
    """Where an exception can stand: from a variable to a new constant, or between two variables."""
    to_constant = [(x, ~len(shape.constants)) for x in shape.variables]
    return to_constant + list(combinations(shape.variables, 2))


def exception_effects(
    graph: Graph, shape: Shape, rows: IntArray, sample: Sample, bounds: IntArray, halt: BoolArray
) -> pl.DataFrame:
    """The atoms that remove at least `bounds[:, 0]` of a row's sampled new instances, and at most
    `bounds[:, 1]` of its known ones.

    Columns: row, place, role, constant, the new and known instances removed, and an `effect` that
    is equal for atoms that remove the same new ones.
    """
    join, registers = witness_join(graph, shape, halt)
    order = np.lexsort((sample.known, sample.rule))
    instances = with_ends(shape, rows[sample.rule[order]], sample.ends[order])
    known, starts = sample.known[order], offsets(np.bincount(sample.rule, minlength=len(rows)))
    ends = np.array([(registers[x], registers[y] if y >= 0 else -1) for x, y in places(shape)])
    witnesses = np.empty((_MOST_WITNESSES, len(join.registers)), np.int32)

    def count(tally: Tally, first: int) -> int:
        inputs = instances, known, starts, ends, bounds
        return _count_effects(graph.index, join, *inputs, witnesses, tally, first)

    row, key, counts = tally_rows(count, len(rows), NO_LIMIT, halt).T
    atoms = {"place": key >> 56, "role": key >> 32 & 0xFFFFFF, "constant": key & 0xFFFFFFFF}
    removed = {"new": counts & _LOW_BITS, "known": counts >> _BITS & _LOW_BITS}
    return pl.DataFrame({"row": row} | atoms | removed | {"effect": counts >> 2 * _BITS})


@kernel
def _count_effects(
    index: Index,
    join: Join,
    instances: IntArray,
    known: BoolArray,
    starts: IntArray,
    ends: IntArray,
    bounds: IntArray,
    witnesses: IntArray,
    tally: Tally,
    first: int,
) -> int:
    """A row's new instances come before its known ones. Each costs the degrees of its entities.

    Keys are place << 56 | role << 32 | constant, and counts effect << 40 | known << 20 | new.
    """
    for row in range(first, len(bounds)):
        for instance in range(starts[row], starts[row + 1]):
            load(join, instances[instance])
            ways, level = 0, START
            while ways < len(witnesses) and advance(index, join, level):
                for register in range(len(join.registers)):
                    witnesses[ways, register] = join.registers[register]
                ways, level = ways + 1, join.resume
            if must_stop(tally):
                return row
            mark = 0 if known[instance] else 1 + int(ticket(0, 0, instance - starts[row]) * 2**30)
            for place in range(len(ends)):
                _count_place(index, witnesses[:ways], place, ends[place], mark, tally)
        for cell in tally.used[: tally.sizes[0]]:
            counts = tally.cells[cell, COUNT]
            fits = counts & _LOW_BITS >= bounds[row, 0] and counts >> _BITS <= bounds[row, 1]
            effect = tally.cells[cell, FACT] & 0x7FFFFF
            tally.cells[cell, COUNT] = effect << 2 * _BITS | counts if fits else 0
        if not settle(tally, row, 1):
            return row
    return len(bounds)


@inline
def _count_place(
    index: Index, witnesses: IntArray, place: int, ends: IntArray, mark: int, tally: Tally
) -> None:
    """The first witness offers the atoms, and the others must agree."""
    x = witnesses[0, ends[0]]
    if ends[1] >= 0:
        y, (low, high) = witnesses[0, ends[1]], all_edges(index, x)
        at = first_at_least(index.near, low, high, y)
        while at < high and index.near[at] == y:
            _count_atom(index, witnesses, place, ends, index.near_role[at], 0, mark, tally)
            at += 1
        return
    for slot in range(index.entity_slots[x], index.entity_slots[x + 1]):
        low, high = index.slot_edges[slot], index.slot_edges[slot + 1]
        if high - low <= MOST_VALUES:
            role = index.slot_role[slot]
            for constant in index.target[low:high]:
                _count_atom(index, witnesses, place, ends, role, constant, mark, tally)


@inline
def _count_atom(
    index: Index,
    witnesses: IntArray,
    place: int,
    ends: IntArray,
    role: int,
    constant: int,
    mark: int,
    tally: Tally,
) -> None:
    """`mark` is 0 for a known instance. A cell's FACT sums the marks of the new ones."""
    for way in range(1, len(witnesses)):
        x, y = witnesses[way, ends[0]], witnesses[way, ends[1]] if ends[1] >= 0 else constant
        if (ends[1] >= 0 or x != witnesses[0, ends[0]]) and not has_edge(index, x, role, y):
            return
    key = np.int64(place) << 56 | np.int64(role) << 32 | constant
    cell = cell_of(tally, key)
    seen = tally.cells[cell, COUNT] != 0
    if mark:
        add(tally, key, mark + (tally.cells[cell, FACT] if seen else 0))
    elif seen:
        tally.cells[cell, COUNT] += 1 << _BITS
