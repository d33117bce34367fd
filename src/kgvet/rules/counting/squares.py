"""Support of the costliest shape, a path of three roles across the head."""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, all_edges, degree, edges, first_at_least, sources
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
from kgvet.rules.shape import Shape

MAX_ROLES = 1 << 16
"""Roles are packed into 16 bits."""

_UNWANTED, _END = -2, -1


class _Reach(NamedTuple):
    """The ways in which one hub reaches, in two steps, the neighbours of its partners."""

    ways: Tally
    """Keys are entity << 32 | first role << 16 | second role. It counts the entities between."""
    wanted: IntArray
    first: IntArray
    """For each entity: `_UNWANTED`, or the start of its chain in `chain`."""
    chain: IntArray
    """Rows of (next row, the two roles, the only entity between or -1)."""


def squares(
    graph: Graph, shape: Shape, heads: IntArray, thresholds: IntArray, most: int, halt: BoolArray
) -> tuple[IntArray, IntArray]:
    """The rows for these heads that have enough support; and that support.

    The shape's atoms are (0, 1), (0, 2), (1, 3) and (2, 3).
    """
    size, distinct = len(graph.entities), shape.bindings == "distinct"

    def count(tally: Tally, first: int) -> int:
        reach = _Reach(
            ways=new_tally(len(tally.cells), halt),
            wanted=np.empty(size, np.int32),
            first=np.full(size, _UNWANTED, np.int32),
            chain=np.empty((len(tally.used), 3), np.int64),
        )
        return _count_squares(graph.index, heads, distinct, reach, thresholds, tally, first)

    head, key, support = tally_rows(count, len(heads), most, halt).T
    roles = (key >> 32, key >> 16 & 0xFFFF, key & 0xFFFF)
    return np.column_stack([heads[head], *roles]).astype(np.int32), support


@kernel
def _count_squares(
    index: Index,
    heads: IntArray,
    distinct: bool,
    reach: _Reach,
    thresholds: IntArray,
    tally: Tally,
    first: int,
) -> int:
    """Meet in the middle: two steps from a fact's end of higher degree, and one from the other.

    The two steps are taken once for all the facts of that hub, whose other ends are its *partners*.
    """
    for row in range(first, len(heads)):
        for side in range(2):
            low, high = sources(index, heads[row, 0] ^ side)
            for hub in index.source[low:high]:
                start, end = edges(index, hub, heads[row, 0] ^ side)
                limit, wanted = degree(index, hub) - side, 0
                for partner in index.target[start:end]:
                    if degree(index, partner) <= limit:
                        wanted = _want_neighbours(index, reach, partner, wanted)
                if wanted:
                    _find_ways(index, reach, hub, wanted, side, distinct)
                if must_stop(reach.ways):
                    tally.sizes[0] = len(tally.used)  # Ask for larger tables.
                if must_stop(tally):
                    return row
                _chain_ways(reach)
                for partner in index.target[start:end]:
                    if degree(index, partner) <= limit and not (distinct and partner == hub):
                        _add_fact(index, reach, hub, partner, side, distinct, tally)
                for entity in reach.wanted[:wanted]:
                    reach.first[entity] = _UNWANTED
        if not settle(tally, row, thresholds[row]):
            return row
    return len(heads)


@inline
def _want_neighbours(index: Index, reach: _Reach, partner: int, wanted: int) -> int:
    low, high = all_edges(index, partner)
    for entity in index.near[low:high]:
        if reach.first[entity] == _UNWANTED:
            reach.first[entity], reach.wanted[wanted] = _END, entity
            wanted += 1
    return wanted


@inline
def _find_ways(
    index: Index, reach: _Reach, hub: int, wanted: int, side: int, distinct: bool
) -> None:
    """An entity between is scanned or, if it has far more edges than are wanted, searched."""
    hub_low, hub_high = all_edges(index, hub)
    for edge in range(hub_low, hub_high):
        between, roles = index.near[edge], np.int64(index.near_role[edge]) << 16
        if distinct and between == hub:
            continue
        low, high = all_edges(index, between)
        searched = high - low > 16 * wanted
        for turn in range(wanted if searched else 1):
            at = first_at_least(index.near, low, high, reach.wanted[turn]) if searched else low
            while at < high and not (searched and index.near[at] != reach.wanted[turn]):
                entity = index.near[at]
                if reach.first[entity] == _END and not (distinct and entity in (hub, between)):
                    add(
                        reach.ways,
                        np.int64(entity) << 32 | roles | index.near_role[at] ^ side,
                        between,
                    )
                at += 1


@inline
def _chain_ways(reach: _Reach) -> None:
    """Move the ways from their hash table, which this empties, into a chain for each entity."""
    for row in range(reach.ways.sizes[0]):
        cell, way = reach.ways.cells[reach.ways.used[row]], reach.chain[row]
        way[0], way[1] = reach.first[cell[KEY] >> 32], cell[KEY] & 0xFFFFFFFF
        way[2] = cell[FACT] if cell[COUNT] == 1 else -1
        reach.first[cell[KEY] >> 32], cell[COUNT] = row, 0
    reach.ways.sizes[0] = 0


@inline
def _add_fact(
    index: Index, reach: _Reach, hub: int, partner: int, side: int, distinct: bool, tally: Tally
) -> None:
    fact = (np.int64(hub) << 32 | partner) ^ -side
    low, high = all_edges(index, partner)
    for edge in range(low, high):
        role = np.int64(index.near_role[edge]) << 16 * (1 + side)
        row = _END if distinct and index.near[edge] == partner else reach.first[index.near[edge]]
        while row != _END:
            way = reach.chain[row]
            if not (distinct and way[2] == partner):
                add(tally, way[1] >> 16 << 16 * (2 - side) | role | way[1] & 0xFFFF, fact)
            row = way[0]
