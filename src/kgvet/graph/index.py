"""Sorted adjacency arrays, and the look-ups that kernels make in them.

A *link* is a relation with a direction: `2 * relation` leads from subject to object, and
`link ^ 1` is the reverse of `link`. Each fact gives two *edges*, one for each link. A *group* is
the edges that leave one entity by one link.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, IntArray, inline, kernel


class Index(NamedTuple):
    entity_groups: IntArray
    """Where each entity's groups start, shape (entities + 1,)."""
    group_link: IntArray
    """Each group's link, ascending within an entity."""
    group_edges: IntArray
    """Where each group's edges start, shape (groups + 1,)."""
    target: IntArray
    """Where each edge leads, ascending within a group."""
    link_sources: IntArray
    """Where each link's part of `source` starts, shape (links + 1,)."""
    source: IntArray
    """The entities that have each link, ascending."""
    near: IntArray
    """The targets of each entity's edges again, now ascending over all its links."""
    near_link: IntArray
    """The link of each edge in `near`, in no order among those with one target."""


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
def edges(index: Index, entity: int, link: int) -> tuple[int, int]:
    """The span of `index.target` that `link` reaches from `entity`."""
    end = index.entity_groups[entity + 1]
    group = first_at_least(index.group_link, index.entity_groups[entity], end, link)
    if group < end and index.group_link[group] == link:
        return index.group_edges[group], index.group_edges[group + 1]
    return 0, 0


@inline
def all_edges(index: Index, entity: int) -> tuple[int, int]:
    """The span of `index.near`, and of `index.target`, that holds all edges of `entity`."""
    groups = index.entity_groups
    return index.group_edges[groups[entity]], index.group_edges[groups[entity + 1]]


@inline
def degree(index: Index, entity: int) -> int:
    low, high = all_edges(index, entity)
    return high - low


@inline
def sources(index: Index, link: int) -> tuple[int, int]:
    """The span of `index.source` that holds the entities with `link`."""
    return index.link_sources[link], index.link_sources[link + 1]


@inline
def has_edge(index: Index, entity: int, link: int, target: int) -> bool:
    low, high = edges(index, entity, link)
    return holds(index.target, low, high, target)


@kernel
def mark_known(index: Index, facts: IntArray, known: BoolArray) -> None:
    """Fill `known` with whether the graph holds each fact. Logarithmic time a fact."""
    for i in range(len(facts)):
        known[i] = has_edge(index, facts[i, 0], 2 * facts[i, 1], facts[i, 2])


@kernel
def find_edges(index: Index, entities: IntArray, links: IntArray, spans: IntArray) -> None:
    """Fill each row of `spans` with `edges` of an entity and its link."""
    for i in range(len(entities)):
        spans[i, 0], spans[i, 1] = edges(index, entities[i], links[i])


@kernel
def find_relations(facts: IntArray, starts: IntArray) -> None:
    """Fill `starts` with where each relation's facts start. NumPy would first copy the column."""
    for relation in range(len(starts)):
        starts[relation] = first_at_least(facts[:, 1], 0, len(facts), relation)
