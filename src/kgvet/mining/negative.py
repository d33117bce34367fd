"""Negative rules: bodies that cover many counter-examples of a relation, and almost no facts.

A body is one role, a path of two, or a comparison of a value of each end. Every counter-example
is covered by the role that makes it one, so each kind of body gets a greedy cover of its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy

from kgvet.arrays import distinct_rows, offsets, spanned
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.graph.terms import DATES
from kgvet.mining.executor import Executor
from kgvet.mining.table import rule_rows
from kgvet.mining.thresholds import least_supports, min_support
from kgvet.rules.counting.products import value_roles
from kgvet.rules.counting.triangles import PARALLEL, TRIANGLE, paths_between
from kgvet.rules.denials import counter_examples, denial_counts
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import spell
from kgvet.settings import MiningSettings

_ROLE, _PATH = Shape(PARALLEL), Shape(TRIANGLE)
_LESS, _MORE = (Shape(((0, 1), (0, 2), (1, 3)), (), (("<", *ends),)) for ends in ((2, 3), (3, 2)))
NEGATIVE_SHAPES = _ROLE, _PATH, _LESS, _MORE
_SAMPLE, _MOST_OF_A_KIND = 4000, 5


class _Candidate(NamedTuple):
    shape: Shape
    row: tuple[int, ...]
    applicable: int
    """How many of the head's facts have the roles that the body needs."""
    head_size: int
    """How many counter-examples the head has."""


def negative_rules(
    executor: Executor, settings: MiningSettings, heads: IntArray
) -> Iterator[pl.DataFrame]:
    """Bodies are chosen for each head on samples, and then counted exactly, each once."""
    graph, chosen = executor.graph, executor.run(partial(_candidates, settings), heads.tolist())
    candidates = [candidate for own in chosen for candidate in own]
    for plain in NEGATIVE_SHAPES:
        if not (own := [candidate for candidate in candidates if candidate.shape == plain]):
            continue
        shape = replace(plain, negative=True, bindings=settings.bindings)
        rows = np.array([candidate.row for candidate in own], np.int32)
        turns = distinct_rows(rows[:, 1:])[1] % (8 * executor.width)
        parts = [np.flatnonzero(turns == turn) for turn in np.unique(turns)]
        counts = np.zeros((len(rows), 3), np.int64)
        for at, found in executor.run(partial(_counts, shape), ((at, rows[at]) for at in parts)):
            counts[at] = found
        applicable, head_sizes = np.array([candidate[2:] for candidate in own]).T
        keep = counts[:, 0] >= least_supports(graph, settings)[rows[:, 0] >> 1]
        keep &= _are_safe(counts[:, 2] - counts[:, 0], applicable, graph, settings)
        rows, counts = rows[keep], np.column_stack([counts, head_sizes])[keep]
        yield rule_rows(graph, shape, rows, counts, spell(graph, shape, rows))


def _counts(
    shape: Shape, graph: Graph, halt: BoolArray, task: tuple[IntArray, IntArray]
) -> tuple[IntArray, IntArray]:
    return task[0], denial_counts(graph, shape, task[1], halt)


def _candidates(
    settings: MiningSettings, graph: Graph, halt: BoolArray, relation: int
) -> list[_Candidate]:
    """Each adds to its cover as many counter-examples as a positive rule needs support."""
    everything = graph.pairs_of(2 * relation), counter_examples(graph, relation)
    if not (head_size := len(everything[1])):
        return []
    rng, threshold = np.random.default_rng(0), least_supports(graph, settings)[relation]
    facts, against = (
        pairs[np.sort(rng.choice(len(pairs), min(len(pairs), _SAMPLE), replace=False))]
        for pairs in everything
    )
    least = threshold * len(against) / head_size
    bodies = list(_connecting(graph, settings, facts, against, least, halt))
    if settings.max_atoms > 2:
        bodies += _comparing(graph, settings, facts, everything[1], threshold)

    def applicable(roles: tuple[int, ...]) -> int:
        needed = roles[0], roles[1] if len(roles) == 2 else roles[0] ^ 1
        return int(_have_both(graph, everything[0], needed).sum())

    return [
        _Candidate(shape, (2 * relation, *roles), applicable(roles), head_size)
        for shape, roles in bodies
    ]


def _are_safe(
    contradicted: IntArray, applicable: IntArray, graph: Graph, settings: MiningSettings
) -> BoolArray:
    """A body that could not hold of the relation's facts anyway says nothing of them."""
    few = contradicted <= settings.max_contradicted * applicable
    return np.asarray(few & (applicable >= min_support(graph, settings)))


def _connecting(
    graph: Graph,
    settings: MiningSettings,
    facts: IntArray,
    against: IntArray,
    least: float,
    halt: BoolArray,
) -> Iterator[tuple[Shape, tuple[int, ...]]]:
    pair, roles, _ = paths_between(graph, np.vstack([against, facts]), halt)
    if not len(pair):
        return
    bodies, body = distinct_rows(roles)
    is_fact, is_path = pair >= len(against), bodies[:, 1] >= 0
    both = roles_at(graph, facts[:, 0]).T @ roles_at(graph, facts[:, 1])
    applicable = both.sorted_indices()[
        bodies[:, 0], np.where(is_path, bodies[:, 1], bodies[:, 0] ^ 1)
    ]
    safe = _are_safe(np.bincount(body[is_fact], minlength=len(bodies)), applicable, graph, settings)
    for shape, own in ((_ROLE, ~is_path), (_PATH, is_path)):
        if shape.roles <= settings.max_atoms:
            usable = (safe & own)[body] & ~is_fact
            for chosen in _cover(body[usable], pair[usable], least):
                yield shape, tuple(bodies[chosen, : shape.roles - 1].tolist())


def roles_at(graph: Graph, entities: IntArray) -> scipy.sparse.csr_array:
    """Shape (entities, roles): 1 where the entity has the role."""
    spans = graph.index.entity_slots[entities[:, None] + np.arange(2)]
    roles, starts = graph.index.slot_role[spanned(spans)[1]], offsets(np.diff(spans)[:, 0])
    shape = len(entities), 2 * len(graph.relations)
    return scipy.sparse.csr_array((np.ones(len(roles), np.int32), roles, starts), shape)


def _comparing(
    graph: Graph, settings: MiningSettings, facts: IntArray, against: IntArray, least: int
) -> list[tuple[Shape, tuple[int, ...]]]:
    """Any two dates compare; numbers only within one relation, as their units may differ."""
    values, bodies, covers = value_roles(graph), [], []
    fewest = min_support(graph, settings)
    usable = [[x for x in values if graph.have(ends, x).sum() >= fewest] for ends in facts.T]
    for roles in product(*usable):
        if roles[0] == roles[1] or values[roles[0]].scale == values[roles[1]].scale == DATES:
            of_facts, orders = _orders(graph, roles, facts)
            safe = _are_safe(orders.sum(axis=1), np.array(len(of_facts)), graph, settings)
            if safe.any():
                places, orders = _orders(graph, roles, against)
                bodies += [((_LESS, _MORE)[order], roles) for order in np.flatnonzero(safe)]
                covers += [places[order] for order in orders[safe]]
    if not covers:
        return []
    body = np.repeat(np.arange(len(covers)), [len(own) for own in covers])
    return [bodies[chosen] for chosen in _cover(body, np.concatenate(covers), least)]


def _orders(graph: Graph, roles: tuple[int, ...], pairs: IntArray) -> tuple[IntArray, BoolArray]:
    """The pairs that have both values; and in which the first is less, and in which greater."""
    places = np.flatnonzero(_have_both(graph, pairs, roles))
    ranges: list[FloatArray] = []
    for role, ends in zip(roles, pairs[places].T, strict=True):
        _, entities, least, most = value_roles(graph)[role]
        at = np.searchsorted(entities, ends)
        ranges.append(np.array([least[at], most[at]]))
    return places, np.array([ranges[0][0] < ranges[1][1], ranges[0][1] > ranges[1][0]])


def _have_both(graph: Graph, pairs: IntArray, roles: tuple[int, ...]) -> BoolArray:
    return graph.have(pairs[:, 0], roles[0]) & graph.have(pairs[:, 1], roles[1])


def _cover(body: IntArray, pair: IntArray, least_gain: float) -> Iterator[int]:
    """Greedy maximum coverage, given each body and pair such that the one covers the other."""
    for _ in range(_MOST_OF_A_KIND):
        if not len(body) or (gains := np.bincount(body)).max() < least_gain:
            return
        yield (best := int(gains.argmax()))
        left = ~np.isin(pair, pair[body == best], kind="table")
        body, pair = body[left], pair[left]
