"""Builds a graph from tables of facts, of which only one at a time is held as text."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from kgvet.arrays import distinct_rows, offsets
from kgvet.compute import AHEAD, IntArray, kernel, prefetch
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, read_only
from kgvet.graph.terms import typed
from kgvet.graph.vocabulary import TermTable, Vocabulary

_AT_ONCE = 1 << 18


def build_graph(tables: Iterable[pl.DataFrame]) -> Graph:
    """The facts may come in any order, and with any repeats."""
    entities, relations, facts = _numbered(tables)
    digest = hashlib.sha256(facts.astype("<i4", copy=False).data)
    for terms in (entities, relations):
        digest.update(terms.str.len_bytes().to_numpy().astype("<u4").data)
        for start in range(0, len(terms), _AT_ONCE):
            digest.update(terms.slice(start, _AT_ONCE).str.join("").item().encode())
    vocabularies = Vocabulary(TermTable(typed(entities))), Vocabulary(TermTable(typed(relations)))
    facts.flags.writeable = False
    index = build_index(facts, len(entities), len(relations))
    return Graph(*vocabularies, facts, index, digest.hexdigest()[:32])


def with_facts(graph: Graph, facts: IntArray) -> Graph:
    """Other facts, distinct and in a graph's order, with this graph's terms and taxonomy."""
    facts = np.array(facts, np.int32, order="C")
    facts.flags.writeable = False
    index = build_index(facts, len(graph.entities), len(graph.relations))
    return replace(graph, facts=facts, index=index, fingerprint="")


def edited(
    graph: Graph, facts: IntArray, added: IntArray, removed: IntArray | None = None
) -> Graph:
    """`with_facts` for these facts and the `added` ones, less the `removed`, in any order."""
    stacked = [facts, added, added[:0] if removed is None else removed]
    distinct, back = distinct_rows(np.vstack(stacked)[:, [2, 0, 1]])
    kept = np.delete(distinct, back[len(facts) + len(added) :], axis=0)
    return with_facts(graph, kept[:, [1, 2, 0]])


def facts_of_relations(graph: Graph, relations: Iterable[str]) -> IntArray:
    """In the graph's order. A relation that it lacks has none."""
    numbers = np.unique(graph.relations.numbers(list(relations)))
    return np.concatenate([graph.facts[:0], *map(graph.facts_of, numbers[numbers >= 0])])


def _numbered(tables: Iterable[pl.DataFrame]) -> tuple[pl.Series, pl.Series, IntArray]:
    """The sorted entities and relations, and the distinct facts in the graph's order."""
    entity, relation = (pl.Categorical(pl.Categories.random()) for _ in range(2))
    kinds = pl.Schema({"subject": entity, "relation": relation, "object": entity})
    empty = kinds.to_frame()  # Polars forgets the terms once no frame has them.

    def as_rows(table: pl.DataFrame) -> IntArray:
        """By columns, which leaves the threads of Polars to the reading."""
        return np.column_stack([table[name].cast(kinds[name]).to_physical() for name in kinds])

    rows = []
    with ThreadPoolExecutor(1) as thread:  # One table is numbered while the next is read.
        numbering = thread.submit(as_rows, empty)
        for table in tables:
            rows.append(numbering.result())
            numbering = thread.submit(as_rows, table)
        rows.append(numbering.result())
    highest = np.max([[column.max(initial=0) for column in block.T] for block in rows], axis=0)
    entities, entity_numbers = _sorted_terms(entity, highest[::2].max())
    relations, relation_numbers = _sorted_terms(relation, highest[1])
    del empty

    # A counting sort by relation leaves pairs that fit one word, which sorts quickly and in place.
    sizes = np.zeros(len(relations), np.int64)
    for block in rows:
        sizes += np.bincount(relation_numbers[block[:, 1]], minlength=len(relations))
    starts, pairs = offsets(sizes), np.empty(sizes.sum(), np.int64)
    cursors = starts.copy()
    while rows:
        _deal(rows.pop(), entity_numbers, relation_numbers, cursors, pairs)
    for start, end in pairwise(starts):
        pairs[start:end].sort()
    facts = np.empty((len(pairs), 3), np.int32)
    return entities, relations, facts[: _unpack_distinct(pairs, starts, facts)]


def _sorted_terms(kind: pl.Categorical, highest: int) -> tuple[pl.Series, IntArray]:
    """The terms that were met, and the place among them of each of Polars's own numbers."""
    met = pl.int_range(highest + 1, dtype=pl.UInt32, eager=True).cat.to(kind, strict=False)
    met = met.cast(pl.String).rename("term")
    order = met.arg_sort(nulls_last=True)[: met.count()]
    numbers = np.zeros(len(met), np.int32)
    numbers[order.to_numpy()] = np.arange(len(order), dtype=np.int32)
    return met.gather(order), numbers


@kernel
def _deal(
    rows: IntArray, entities: IntArray, relations: IntArray, cursors: IntArray, pairs: IntArray
) -> None:
    """Renumber each row, and put it at its relation's cursor as subject << 32 | object."""
    for i in range(len(rows)):
        relation = relations[rows[i, 1]]
        pairs[cursors[relation]] = np.int64(entities[rows[i, 0]]) << 32 | entities[rows[i, 2]]
        cursors[relation] += 1


@kernel
def _unpack_distinct(pairs: IntArray, starts: IntArray, facts: IntArray) -> int:
    count = 0
    for relation in range(len(starts) - 1):
        for at in range(starts[relation], starts[relation + 1]):
            if at == starts[relation] or pairs[at] != pairs[at - 1]:
                facts[count, 0], facts[count, 1] = pairs[at] >> 32, relation
                facts[count, 2] = pairs[at] & 0xFFFFFFFF
                count += 1
    return count


def build_index(facts: IntArray, entities: int, relations: int) -> Index:
    """Index distinct facts that are sorted by relation, subject and object, in linear time."""
    edge_starts = offsets(np.add(*(np.bincount(ends, minlength=entities) for ends in facts.T[::2])))
    target, role, near, near_role = (np.empty(2 * len(facts), np.int32) for _ in range(4))
    relation_starts = offsets(np.bincount(facts[:, 1], minlength=relations))
    _list_edges(facts, relation_starts, edge_starts.copy(), target, role)
    _list_near(edge_starts, target, role, edge_starts.copy(), near, near_role)

    starts_slot = np.ones(len(role) + 1, np.bool_)
    starts_slot[1:-1] = role[1:] != role[:-1]
    starts_slot[edge_starts] = True
    slot_role, slot_edges = role[starts_slot[:-1]], np.flatnonzero(starts_slot)
    del role, starts_slot
    entity_slots = np.searchsorted(slot_edges, edge_starts)
    role_sources = offsets(np.bincount(slot_role, minlength=2 * relations))
    source = np.empty(len(slot_role), np.int32)
    _list_sources(entity_slots, slot_role, role_sources.copy(), source)
    slots = entity_slots, slot_role, slot_edges
    return read_only(Index(*slots, target, role_sources, source, near, near_role))


@kernel
def _list_edges(
    facts: IntArray, starts: IntArray, cursors: IntArray, target: IntArray, role: IntArray
) -> None:
    """Roles are taken in order, and a role's facts give each entity its targets in order."""
    for own in range(2 * (len(starts) - 1)):
        side = 2 * (own & 1)
        for i in range(starts[own >> 1], starts[(own >> 1) + 1]):
            prefetch(cursors, facts[min(i + 2 * AHEAD, len(facts) - 1), side])
            soon = cursors[facts[min(i + AHEAD, len(facts) - 1), side]]
            prefetch(target, soon)
            prefetch(role, soon)
            at = cursors[facts[i, side]]
            target[at], role[at], cursors[facts[i, side]] = facts[i, 2 - side], own, at + 1


@kernel
def _list_near(
    starts: IntArray,
    target: IntArray,
    role: IntArray,
    cursors: IntArray,
    near: IntArray,
    near_role: IntArray,
) -> None:
    """Each entity in turn adds itself to the lists of its targets, which so come out ascending."""
    last = len(target) - 1
    for entity in range(len(starts) - 1):
        for edge in range(starts[entity], starts[entity + 1]):
            prefetch(cursors, target[min(edge + 2 * AHEAD, last)])
            soon = cursors[target[min(edge + AHEAD, last)]]
            prefetch(near, soon)
            prefetch(near_role, soon)
            at = cursors[target[edge]]
            near[at], near_role[at], cursors[target[edge]] = entity, role[edge] ^ 1, at + 1


@kernel
def _list_sources(
    entity_slots: IntArray, slot_role: IntArray, cursors: IntArray, source: IntArray
) -> None:
    for entity in range(len(entity_slots) - 1):
        for role in slot_role[entity_slots[entity] : entity_slots[entity + 1]]:
            source[cursors[role]] = entity
            cursors[role] += 1
