"""Sorted adjacency arrays, and the look-ups that kernels make in them.

A *role*, as in description logic, is a relation or its inverse: `2 * relation` leads from subject
to object, and `role ^ 1` is the inverse of `role`. Each fact gives two *edges*, one for each role.
A *slot* is an entity with one of its roles, and holds the edges that leave it by that role.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, IntArray, inline, kernel


class Index(NamedTuple):
    entity_slots: IntArray
    """Where each entity's slots start, shape (entities + 1,)."""
    slot_role: IntArray
    """Each slot's role, ascending within an entity."""
    slot_edges: IntArray
    """Where each slot's edges start, shape (slots + 1,)."""
    target: IntArray
    """Where each edge leads, ascending within a slot."""
    role_sources: IntArray
    """Where each role's part of `source` starts, shape (roles + 1,)."""
    source: IntArray
    """The entities that have each role, ascending."""
    near: IntArray
    """The targets of each entity's edges again, now ascending over all its roles."""
    near_role: IntArray
    """The role of each edge in `near`, in no order among those with one target."""


def read_only(index: Index) -> Index:
    """Numba compiles once for writable arrays and once for mapped ones; this makes them alike."""
    for array in index:
        array.flags.writeable = False
    return index


@inline
def first_at_least(values: IntArray, low: int, high: int, wanted: int) -> int:
    """The first position in the ascending `values[low:high]` that is not below `wanted`."""
    size = high - low
    while size > 1:
        half = size >> 1
        low += half if values[np.uint64(low + half - 1)] < wanted else 0
        size -= half
    return low + 1 if size == 1 and values[np.uint64(low)] < wanted else low


@inline
def first_from(values: IntArray, low: int, high: int, wanted: int) -> int:
    """`first_at_least`, in time logarithmic in how far from `low` the answer lies."""
    step = 1
    while low + step <= high and values[np.uint64(low + step - 1)] < wanted:
        low += step
        step *= 2
    return first_at_least(values, low, min(low + step - 1, high), wanted)


@inline
def holds(values: IntArray, low: int, high: int, wanted: int) -> bool:
    at = first_at_least(values, low, high, wanted)
    return bool(at < high and values[at] == wanted)


@inline
def edges(index: Index, entity: int, role: int) -> tuple[int, int]:
    """The span of `index.target` that `role` reaches from `entity`."""
    end = index.entity_slots[entity + 1]
    slot = first_at_least(index.slot_role, index.entity_slots[entity], end, role)
    if slot < end and index.slot_role[slot] == role:
        return index.slot_edges[slot], index.slot_edges[slot + 1]
    return 0, 0


@inline
def all_edges(index: Index, entity: int) -> tuple[int, int]:
    """The span of `index.near`, and of `index.target`, that holds all edges of `entity`."""
    slots = index.entity_slots
    return index.slot_edges[slots[entity]], index.slot_edges[slots[entity + 1]]


@inline
def degree(index: Index, entity: int) -> int:
    low, high = all_edges(index, entity)
    return high - low


@inline
def sources(index: Index, role: int) -> tuple[int, int]:
    """The span of `index.source` that holds the entities with `role`."""
    return index.role_sources[role], index.role_sources[role + 1]


@inline
def has_edge(index: Index, entity: int, role: int, target: int) -> bool:
    low, high = edges(index, entity, role)
    return holds(index.target, low, high, target)


@kernel
def mark_known(index: Index, facts: IntArray, known: BoolArray) -> None:
    """Fill `known` with whether the graph holds each fact. Logarithmic time a fact."""
    for i in range(len(facts)):
        known[i] = has_edge(index, facts[i, 0], 2 * facts[i, 1], facts[i, 2])


@kernel
def find_edges(index: Index, entities: IntArray, roles: IntArray, spans: IntArray) -> None:
    """Fill each row of `spans` with `edges` of an entity and its role."""
    for i in range(len(entities)):
        spans[i, 0], spans[i, 1] = edges(index, entities[i], roles[i])


@kernel
def find_relations(facts: IntArray, starts: IntArray) -> None:
    """Fill `starts` with where each relation's facts start. NumPy would first copy the column."""
    for relation in range(len(starts)):
        starts[relation] = first_at_least(facts[:, 1], 0, len(facts), relation)
