"""Uniform samples of the instances of many rules of one shape.

Each fact holds a seeded *ticket* from 0 to 1, and is drawn if that is below the rule's share. So
rules that overlap draw the same facts, and what is worked out for one serves the others.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, has_edge
from kgvet.rules.join import START, Join, advance, count_matches, load, new_join
from kgvet.rules.plan import make_plan
from kgvet.rules.shape import Shape

_TRIAL_COST, _SETUP_COST = 5, 50_000
"""Of testing one pair, and of starting on a rule's pairs, in instances that could be listed."""
_TRIALS_AT_ONCE = 1 << 20


class Sample(NamedTuple):
    rule: IntArray
    """For each instance, the row that yields it. Ascending."""
    ends: IntArray
    """The entities that the head's link leads from and to."""
    known: BoolArray

    def facts(self, rows: IntArray) -> IntArray:
        link = rows[self.rule, 0]
        ends = np.where(link[:, None] & 1, self.ends[:, ::-1], self.ends)
        return np.column_stack([ends[:, 0], link >> 1, ends[:, 1]]).astype(np.int32)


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

    `sizes` and `wanted` have a column for the new instances and one for the known. A body that
    links a good part of all pairs is not listed: random pairs are tested instead. That bounds the
    cost by the entities times the root of `wanted`, however many instances there are.
    """
    shares = np.minimum(wanted / np.maximum(sizes, 1), 1)
    by_trial = np.zeros(len(rows), np.bool_)
    if len(shape.head_variables) == 2:
        links = _narrowest_links(graph, shape, rows)
        trials = graph.source_counts[links].prod(axis=1) * shares[:, 0]
        by_trial = _TRIAL_COST * trials + _SETUP_COST < sizes.sum(axis=1)

    plan = make_plan(shape.body(), given=shape.constants, project=shape.head_variables)
    join, listed = new_join(graph, plan, shape.links, halt), np.flatnonzero(~by_trial)
    slots = np.array([plan.slots[end] for end in shape.atoms[0]])
    room = int(np.minimum(sizes, 2 * wanted + 50 * (wanted > 0))[listed].sum())
    out, rows = np.empty((room, 4), np.int32), np.ascontiguousarray(rows, np.int32)
    found: list[IntArray] = [
        out[: _draw(graph.index, join, rows, listed, slots, shares, seed, out)]
    ]
    for rule in np.flatnonzero(by_trial):
        row, rng = rows[rule], np.random.default_rng(seed)
        new = _by_trial(graph, shape, row, shares[rule, 0], rng, halt)
        new = new[
            ~graph.knows(np.insert(new[:, :: -1 if row[0] & 1 else 1], 1, row[0] >> 1, axis=1))
        ]
        # The known ones are too rare among pairs, and are found among the relation's facts.
        facts = graph.facts_of(row[0] >> 1)[:, :: -2 if row[0] & 1 else 2]
        known = yielded(graph, shape, row, facts[rng.random(len(facts)) < shares[rule, 1]], halt)
        for side, ends in enumerate((new, known)):
            found.append(np.insert(ends, [0, 2], [int(rule), side], axis=1))
    table = np.concatenate(found, dtype=np.int32)
    table = table[np.argsort(table[:, 0], kind="stable")]
    return Sample(table[:, 0], table[:, 1:3], table[:, 3] > 0)


def estimated_size(graph: Graph, shape: Shape, row: IntArray, halt: BoolArray) -> int:
    """Of a body with two head variables and too many instances to count, from random pairs."""
    pairs = int(graph.source_counts[_narrowest_links(graph, shape, row[None])].prod())
    share = min(4 * _TRIALS_AT_ONCE / pairs, 1)
    return round(len(_by_trial(graph, shape, row, share, np.random.default_rng(0), halt)) / share)


def witness_join(graph: Graph, shape: Shape, halt: BoolArray) -> tuple[Join, dict[int, int]]:
    """The body's join for `with_ends` rows, and the slot of each variable and constant."""
    plan = make_plan(shape.body(), given=shape.constants + shape.head_variables)
    return new_join(graph, plan, shape.links, halt), dict(plan.slots)


def with_ends(shape: Shape, rows: IntArray, ends: IntArray) -> IntArray:
    """For each of the head's `ends`, its row (or the one row), and its variables' values."""
    columns = [shape.atoms[0].index(variable) for variable in shape.head_variables]
    rows = np.broadcast_to(rows, (len(ends), rows.shape[-1]))
    return np.ascontiguousarray(np.hstack([rows, ends[:, columns]]), np.int32)


def _narrowest_links(graph: Graph, shape: Shape, rows: IntArray) -> IntArray:
    """For each end of the head, the rarest link that the body requires of it."""
    narrowest = []
    for end in shape.atoms[0]:
        atoms = [(at, ends) for at, ends in enumerate(shape.atoms) if at and end in ends]
        links = np.column_stack([rows[:, at] ^ ends.index(end) for at, ends in atoms])
        narrowest.append(links[np.arange(len(rows)), graph.source_counts[links].argmin(axis=1)])
    return np.column_stack(narrowest)


def _by_trial(
    graph: Graph,
    shape: Shape,
    row: IntArray,
    share: float,
    rng: np.random.Generator,
    halt: BoolArray,
) -> IntArray:
    """The instances among a share of all pairs of the narrowest links' sources."""
    first, second = map(graph.sources, _narrowest_links(graph, shape, row[None])[0])
    pairs = len(first) * len(second)
    found: list[IntArray] = [np.empty((0, 2), np.int32)]
    last = -1
    while last < pairs and share > 0 and not halt[0]:
        # Geometric gaps give each pair its own chance, without a pass over all of them.
        batch = last + rng.geometric(share, min(int(share * pairs) + 99, _TRIALS_AT_ONCE)).cumsum()
        last, batch = batch[-1], batch[batch < pairs]
        ends = np.column_stack([first[batch // len(second)], second[batch % len(second)]])
        found.append(yielded(graph, shape, row, ends, halt))
    return np.concatenate(found)


def yielded(graph: Graph, shape: Shape, row: IntArray, ends: IntArray, halt: BoolArray) -> IntArray:
    """Those of any pairs that the body yields as the head's two ends."""
    head = shape.atoms[0]
    for column, end in enumerate(head):
        if end < 0 or head[0] == head[1]:
            ends = ends[ends[:, column] == (row[shape.links + ~end] if end < 0 else ends[:, 0])]
    join, _ = witness_join(graph, shape, halt)
    limits, counts = np.zeros((2, len(ends)), np.int64)
    count_matches(graph.index, join, with_ends(shape, row, ends), limits, counts)
    return np.asarray(ends[counts > 0])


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
    slots: IntArray,
    shares: FloatArray,
    seed: int,
    out: IntArray,
) -> int:
    """List the chosen rows' instances, and copy the drawn ones to `out`; count those."""
    found = 0
    for rule in chosen:
        load(join, rows[rule])
        level, link, most = START, rows[rule, 0], max(shares[rule, 0], shares[rule, 1])
        while found < len(out) and advance(index, join, level):
            level, x, y = join.resume, join.slots[slots[0]], join.slots[slots[1]]
            drawn = ticket(seed, y, x) if link & 1 else ticket(seed, x, y)
            if drawn < most:
                known = int(has_edge(index, x, link, y))
                out[found, 0], out[found, 1], out[found, 2], out[found, 3] = rule, x, y, known
                found += drawn < shares[rule, known]
    return found
