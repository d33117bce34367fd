"""Uniform samples of the instances of many rules of one shape.

Each fact holds a seeded *ticket* from 0 to 1, and is drawn if that is below the rule's share. So
rules that overlap draw the same facts, and what is worked out for one serves the others.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph, as_facts
from kgvet.graph.index import Index, has_edge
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

    plan = make_plan(shape.body(), given=shape.constants, project=shape.head_variables)
    join, listed = new_join(graph, plan, shape.roles, halt), np.flatnonzero(~tried)
    registers = np.array([plan.registers[end] for end in shape.atoms[0]])
    room = int(np.minimum(sizes, 2 * wanted + 50 * (wanted > 0))[listed].sum())
    out, rows = np.empty((room, 4), np.int32), np.ascontiguousarray(rows, np.int32)
    found: list[IntArray] = [
        out[: _draw(graph.index, join, rows, listed, registers, shares, seed, out)]
    ]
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
def _draw(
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
        level, role, most = START, rows[rule, 0], max(shares[rule, 0], shares[rule, 1])
        while found < len(out) and advance(index, join, level):
            level, x, y = join.resume, join.registers[registers[0]], join.registers[registers[1]]
            drawn = ticket(seed, y, x) if role & 1 else ticket(seed, x, y)
            if drawn < most:
                known = int(has_edge(index, x, role, y))
                out[found, 0], out[found, 1], out[found, 2], out[found, 3] = rule, x, y, known
                found += drawn < shares[rule, known]
    return found
