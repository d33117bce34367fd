"""Draws instances of a body with two head variables that has too many to list."""

from abc import ABC, abstractmethod

import numpy as np

from kgvet.arrays import offsets
from kgvet.compute import BoolArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.rules.join import first_matches
from kgvet.rules.shape import Shape
from kgvet.rules.witnesses import with_ends, witness_join, yielded

_AT_ONCE = 1 << 20


def pair_counts(graph: Graph, shape: Shape, rows: IntArray) -> IntArray:
    """For each row, how many pairs have the roles that its body requires of their two ends."""
    return np.asarray(graph.source_counts[_narrowest_roles(graph, shape, rows)].prod(axis=1))


def estimated_size(graph: Graph, shape: Shape, row: IntArray, halt: BoolArray) -> int:
    source = _source_of_trials(graph, shape, row)
    share = min(4 * _AT_ONCE / max(source.size, 1), 1)
    return round(len(source.draw(share, np.random.default_rng(0), halt)) / share)


def by_trial(
    graph: Graph,
    shape: Shape,
    row: IntArray,
    share: float,
    rng: np.random.Generator,
    halt: BoolArray,
) -> IntArray:
    """Each instance with the chance `share`, as the two ends of the head's role."""
    return _source_of_trials(graph, shape, row).draw(share, rng, halt)


class _Trials(ABC):
    """Numbered trials, of which exactly one passes for each instance."""

    size: int

    def draw(self, share: float, rng: np.random.Generator, halt: BoolArray) -> IntArray:
        found: list[IntArray] = [np.empty((0, 2), np.int32)]
        last = -1
        while last < self.size and share > 0 and not halt[0]:
            # Geometric gaps give each trial its own chance, without a pass over all of them.
            batch = last + rng.geometric(share, min(int(share * self.size) + 99, _AT_ONCE)).cumsum()
            last = batch[-1]
            found.append(self._passing(batch[batch < self.size], halt))
        return np.concatenate(found)

    @abstractmethod
    def _passing(self, trials: IntArray, halt: BoolArray) -> IntArray: ...


class _Pairs(_Trials):
    """Tests random pairs of the entities that could be an instance's ends."""

    def __init__(self, graph: Graph, shape: Shape, row: IntArray) -> None:
        self._rule = graph, shape, row
        self._first, self._second = map(graph.sources, _narrowest_roles(graph, shape, row[None])[0])
        self.size = len(self._first) * len(self._second)

    def _passing(self, trials: IntArray, halt: BoolArray) -> IntArray:
        first, second = np.divmod(trials, len(self._second))
        return yielded(
            *self._rule, np.column_stack([self._first[first], self._second[second]]), halt
        )


class _Walks(_Trials):
    """Takes random walks along a path of two roles, which a sparse body has far fewer of.

    Only the first of an instance's walks stands for it, so that each has the same chance.
    """

    def __init__(self, graph: Graph, shape: Shape, row: IntArray) -> None:
        self._rule = graph, shape, row
        first, second = shape.path_roles(row[None])[0].tolist()
        roles = first ^ 1, second
        rarer, other = sorted(roles, key=graph.source_counts.__getitem__)
        self._middles = graph.sources(rarer)[graph.have(graph.sources(rarer), other)]
        self._spans = [graph.spans(self._middles, np.full(len(self._middles), x)) for x in roles]
        self._starts = offsets(np.diff(self._spans[0])[:, 0] * np.diff(self._spans[1])[:, 0])
        self.size = int(self._starts[-1])

    def _passing(self, trials: IntArray, halt: BoolArray) -> IntArray:
        graph, shape, row = self._rule
        at = np.searchsorted(self._starts, trials, side="right") - 1
        before, after = (spans[at] for spans in self._spans)
        first, second = np.divmod(trials - self._starts[at], after[:, 1] - after[:, 0])
        ends = graph.index.target[np.column_stack([before[:, 0] + first, after[:, 0] + second])]
        (join, registers) = witness_join(graph, shape, halt)
        (middle,) = {*shape.variables} - {*shape.atoms[0]}
        middles = np.full((len(ends), 1), -1, np.int32)
        first_matches(
            graph.index, join, with_ends(shape, row, ends), np.array([registers[middle]]), middles
        )
        return np.asarray(ends[middles[:, 0] == self._middles[at]])


def _source_of_trials(graph: Graph, shape: Shape, row: IntArray) -> _Trials:
    kinds = (_Pairs, _Walks) if len(shape.path) == 2 else (_Pairs,)
    return min((kind(graph, shape, row) for kind in kinds), key=lambda source: source.size)


def _narrowest_roles(graph: Graph, shape: Shape, rows: IntArray) -> IntArray:
    """For each end of the head, the rarest role that the body requires of it."""
    narrowest = []
    for end in shape.atoms[0]:
        atoms = [(at, ends) for at, ends in enumerate(shape.atoms) if at and end in ends]
        roles = np.column_stack([rows[:, at] ^ ends.index(end) for at, ends in atoms])
        narrowest.append(roles[np.arange(len(rows)), graph.source_counts[roles].argmin(axis=1)])
    return np.column_stack(narrowest)
