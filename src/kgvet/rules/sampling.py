"""Uniform samples of the instances of many rules of one shape.

Each fact holds a seeded *ticket* from 0 to 1, and is drawn if that is below the rule's share. So
rules that overlap draw the same facts, and what is worked out for one serves the others.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph, as_facts
from kgvet.graph.index import Index, edges, has_edge, sources
from kgvet.rules.join import START, Join, advance, load, new_join
from kgvet.rules.plan import make_plan
from kgvet.rules.shape import Shape
from kgvet.rules.trials import by_trial, pair_counts
from kgvet.rules.witnesses import yielded

_TRIAL_COST, _SETUP_COST = 5, 50_000
"""Of testing one pair, and of starting on a rule's pairs, in instances that could be listed."""


class Sample(NamedTuple):
    rule: IntArray
    """For each instance, the row that yields it. Ascending."""
    ends: IntArray
    """The entities that the head's role leads from and to."""
    known: BoolArray

    def facts(self, rows: IntArray) -> IntArray:
        return as_facts(self.ends[:, 0], rows[self.rule, 0], self.ends[:, 1])


class _Walk(NamedTuple):
    """What it takes to list the ends of paths of two steps."""

    paths: IntArray
    """Each rule's two roles."""
    distinct: bool
    last_visits: IntArray
    """For each entity, the number of the last start that reached it."""
    halt: BoolArray


def sample_instances(
    graph: Graph,
    shape: Shape,
    rows: IntArray,
    sizes: IntArray,
    wanted: IntArray | FloatArray,
    seed: int,
    halt: BoolArray,
) -> Sample:
    """About `wanted` of each row's instances, or all where there are no more.

    `sizes` and `wanted` have a column for the new instances and one for the known. A body with
    far more instances than are wanted is not listed, where random trials are cheaper.
    """
    shares = np.minimum(wanted / np.maximum(sizes, 1), 1)
    tried = np.zeros(len(rows), np.bool_)
    if len(shape.head_variables) == 2:
        trials = sizes.sum(axis=1) if len(shape.path) == 2 else pair_counts(graph, shape, rows)
        tried = _TRIAL_COST * trials * shares[:, 0] + _SETUP_COST < sizes.sum(axis=1)

    listed, rows = np.flatnonzero(~tried), np.ascontiguousarray(rows, np.int32)
    room = int(np.minimum(sizes, 2 * wanted + 50 * (wanted > 0))[listed].sum())
    out = np.empty((room, 4), np.int32)
    if len(shape.path) == 2:
        paths = shape.path_roles(rows)
        walk = _Walk(
            paths, shape.bindings == "distinct", np.zeros(len(graph.entities), np.int64), halt
        )
        size = _draw_from_paths(graph.index, walk, rows, listed, shares, seed, out)
    else:
        plan = make_plan(shape.body(), given=shape.constants, project=shape.head_variables)
        join = new_join(graph, plan, shape.roles, halt)
        registers = np.array([plan.registers[end] for end in shape.atoms[0]])
        size = _draw_from_join(graph.index, join, rows, listed, registers, shares, seed, out)
    found: list[IntArray] = [out[:size]]
    for rule in np.flatnonzero(tried):
        row, rng = rows[rule], np.random.default_rng(seed)
        new = by_trial(graph, shape, row, shares[rule, 0], rng, halt)
        new = new[
            ~graph.knows(np.insert(new[:, :: -1 if row[0] & 1 else 1], 1, row[0] >> 1, axis=1))
        ]
        # The known ones are too rare among pairs, and are found among the relation's facts.
        facts = graph.pairs_of(row[0])
        known = yielded(graph, shape, row, facts[rng.random(len(facts)) < shares[rule, 1]], halt)
        for side, ends in enumerate((new, known)):
            found.append(np.insert(ends, [0, 2], [int(rule), side], axis=1))
    table = np.concatenate(found, dtype=np.int32)
    table = table[np.argsort(table[:, 0], kind="stable")]
    return Sample(table[:, 0], table[:, 1:3], table[:, 3] > 0)


def tickets(facts: IntArray, seed: int) -> FloatArray:
    found = np.empty(len(facts))
    _fill_tickets(np.ascontiguousarray(facts, np.int32), seed, found)
    return found


@kernel
def _fill_tickets(facts: IntArray, seed: int, found: FloatArray) -> None:
    for i in range(len(facts)):
        found[i] = ticket(seed, facts[i, 0], facts[i, 2])


@inline
def ticket(seed: int, x: int, y: int) -> float:
    """SplitMix64's finaliser, of the pair and the seed."""
    bits = np.uint64(np.int64(x) << 32 | y) + np.uint64(seed + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(bits >> np.uint64(11)) / 2.0**53


@kernel
def _draw_from_join(
    index: Index,
    join: Join,
    rows: IntArray,
    chosen: IntArray,
    registers: IntArray,
    shares: FloatArray,
    seed: int,
    out: IntArray,
) -> int:
    """List the chosen rows' instances, and copy the drawn ones to `out`; count those."""
    found = 0
    for rule in chosen:
        load(join, rows[rule])
        level = START
        while found < len(out) and advance(index, join, level):
            level, x, y = join.resume, join.registers[registers[0]], join.registers[registers[1]]
            found += _is_drawn(index, rows, shares, seed, rule, x, y, out[found])
    return found


@kernel
def _draw_from_paths(
    index: Index,
    walk: _Walk,
    rows: IntArray,
    chosen: IntArray,
    shares: FloatArray,
    seed: int,
    out: IntArray,
) -> int:
    """Draws what `_draw_from_join` would for paths of two steps, at one look-up for each walk."""
    found, visit = 0, 0
    for rule in chosen:
        low, high = sources(index, walk.paths[rule, 0])
        for x in index.source[low:high]:
            (first, last), visit = edges(index, x, walk.paths[rule, 0]), visit + 1
            for middle in index.target[first:last]:
                if walk.halt[0]:
                    return found
                start, end = edges(index, middle, walk.paths[rule, 1])
                for y in index.target[start:end]:
                    if walk.last_visits[y] == visit or found == len(out):
                        continue
                    if not (walk.distinct and (y == x or middle in (x, y))):
                        walk.last_visits[y] = visit
                        found += _is_drawn(index, rows, shares, seed, rule, x, y, out[found])
    return found


@inline
def _is_drawn(
    index: Index,
    rows: IntArray,
    shares: FloatArray,
    seed: int,
    rule: int,
    x: int,
    y: int,
    out: IntArray,
) -> bool:
    """Whether a rule's instance is in the sample. If so, `out` holds it as (rule, x, y, known)."""
    role = rows[rule, 0]
    drawn = ticket(seed, y, x) if role & 1 else ticket(seed, x, y)
    if drawn >= max(shares[rule, 0], shares[rule, 1]):
        return False
    known = int(has_edge(index, x, role, y))
    out[0], out[1], out[2], out[3] = rule, x, y, known
    return bool(drawn < shares[rule, known])
