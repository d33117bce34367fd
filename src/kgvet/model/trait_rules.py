"""Every rule with constants that says: what has this trait has that role to that entity.

A *trait* is an edge that several entities share, such as "born in Oslo", or just its role, such as
"born somewhere". The rules are never listed: those for one head are counted when it comes up.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from kgvet.arrays import offsets, spanned
from kgvet.compute import BoolArray, FloatArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, edges, first_at_least
from kgvet.model.proposals import Proposals, close_anchor, is_full, propose, proposed
from kgvet.model.votes import VOTES, confidence, vote

SLOT_VOTES = ("likeliest_slot", "mean_slot", "unlikeliest_slot")
"""How often the holders of the entity's traits have the role at all."""

_FEWEST_HOLDERS, _MOST_TRAITS, _FEWEST_A_ROLE = 3, 64, 4
_LIKELIEST, _MEAN, _UNLIKELIEST = range(len(VOTES), len(VOTES) + len(SLOT_VOTES))


class Traits(NamedTuple):
    entity_starts: IntArray
    of_entity: IntArray
    """Each entity's traits. A hub has only some of each role's."""
    trait_starts: IntArray
    holders: IntArray
    """Each trait's entities."""
    roles: IntArray
    targets: IntArray
    """Each trait's role, and where it leads or -1. The first traits are the bare roles."""


def traits_of(graph: Graph) -> Traits:
    index, roles = graph.index, len(graph.source_counts)
    # The holders of "role to target" are the slot of edges that leave the target by its reverse.
    shared = np.flatnonzero(np.diff(index.slot_edges) >= _FEWEST_HOLDERS)
    numbers = np.full(len(index.slot_role), -1, np.int32)
    numbers[shared] = roles + np.arange(len(shared))
    counts = np.zeros(len(graph.entities), np.int64)
    listed = np.empty(len(index.target) + len(index.slot_role), np.int32)
    _list_traits(index, numbers, counts, listed)
    starts = offsets(counts)
    own = listed[: starts[-1]].copy()
    shape = len(counts), roles + len(shared)
    turned = scipy.sparse.csr_array((np.ones(len(own), np.bool_), own, starts), shape).tocsc()
    targets = np.searchsorted(index.entity_slots, shared, side="right") - 1
    return Traits(
        starts,
        own,
        turned.indptr.astype(np.int64),
        turned.indices.astype(np.int32),
        np.r_[np.arange(roles), index.slot_role[shared] ^ 1].astype(np.int32),
        np.r_[np.full(roles, -1), targets].astype(np.int32),
    )


class TraitRules:
    """The rules whose head is `role`, from the entity with the trait to a constant."""

    def __init__(self, graph: Graph, traits: Traits, role: int, values: IntArray) -> None:
        """`values` counts each entity's edges with the role."""
        self._graph, self._traits, self._role = graph, traits, role
        holders = graph.sources(role)
        own = traits.of_entity[spanned(traits.entity_starts[holders[:, None] + np.arange(2)])[1]]
        having = np.bincount(own, minlength=len(traits.roles))
        self._given = graph.index, traits, role, values, having

    def proposals(self, most: int) -> tuple[IntArray, FloatArray]:
        """Pairs that the role might join, known ones too, and the best rule's confidence."""
        fill = partial(_propose, *self._given, self._tally(), self._graph.sources(self._role ^ 1))
        pairs, confidences = proposed(len(self._graph.entities), most, fill)
        return pairs[:, ::-1], confidences

    def votes(self, pairs: IntArray, known: BoolArray) -> tuple[FloatArray, IntArray]:
        """For each pair: the `VOTES` and `SLOT_VOTES`, and the best trait's role and target."""
        votes = np.zeros((len(pairs), len(VOTES) + len(SLOT_VOTES)), np.float32)
        best, order = np.full(len(pairs), -1), np.argsort(pairs[:, 1])
        _vote(*self._given, self._tally(), pairs.copy(), known, order, votes, best)
        return votes, np.column_stack([self._traits.roles[best], self._traits.targets[best]])

    def _tally(self) -> IntArray:
        return np.zeros((len(self._traits.roles), 2), np.int32)


@kernel
def _list_traits(index: Index, numbers: IntArray, counts: IntArray, listed: IntArray) -> None:
    size = 0
    for entity in range(len(counts)):
        first, last, start = index.entity_slots[entity], index.entity_slots[entity + 1], size
        for slot in range(first, last):
            role, room = (
                index.slot_role[slot],
                max(_MOST_TRAITS // (last - first), _FEWEST_A_ROLE),
            )
            listed[size] = role
            size += 1
            for target in index.target[index.slot_edges[slot] : index.slot_edges[slot + 1]]:
                low, high = index.entity_slots[target], index.entity_slots[target + 1]
                trait = numbers[first_at_least(index.slot_role, low, high, role ^ 1)]
                if trait >= 0:
                    listed[size] = trait
                    size, room = size + 1, room - 1
                if room == 0:
                    break
        counts[entity] = size - start


@inline
def _span(traits: Traits, entity: int) -> slice:
    """Where in `of_entity` an entity's traits are."""
    return slice(traits.entity_starts[entity], traits.entity_starts[entity + 1])


@inline
def _count(traits: Traits, members: IntArray, values: IntArray, tally: IntArray, sign: int) -> None:
    """Add each trait's support among the members, and that with no other value; or take it off."""
    for member in members:
        alone = sign * (values[member] == 1)
        for trait in traits.of_entity[_span(traits, member)]:
            tally[trait, 0] += sign
            tally[trait, 1] += alone


@inline
def _is_the_head(traits: Traits, trait: int, role: int, target: int) -> bool:
    return bool(trait == role or (traits.roles[trait] == role and traits.targets[trait] == target))


@kernel
def _vote(
    index: Index,
    traits: Traits,
    role: int,
    values: IntArray,
    having: IntArray,
    tally: IntArray,
    pairs: IntArray,
    known: BoolArray,
    order: IntArray,
    votes: FloatArray,
    best: IntArray,
) -> None:
    """`order` sorts the pairs by target. Each target costs the traits of those that lead to it."""
    low = high = 0
    for turn in range(len(order)):
        at = order[turn]
        entity, target, own = pairs[at, 0], pairs[at, 1], votes[at]
        if turn == 0 or target != pairs[order[turn - 1], 1]:
            _count(traits, index.target[low:high], values, tally, -1)
            low, high = edges(index, target, role ^ 1)
            _count(traits, index.target[low:high], values, tally, 1)
        empty, voters = values[entity] == known[at], 0
        usual, own[_UNLIKELIEST] = (high - low - known[at]) / max(having[role], 1), 1
        for trait in traits.of_entity[_span(traits, entity)]:
            if _is_the_head(traits, trait, role, target):
                continue
            size = float(traits.trait_starts[trait + 1] - traits.trait_starts[trait])
            counts = float(tally[trait, 0]), float(tally[trait, 1]), size, float(having[trait])
            if vote(own, counts, empty, known[at], usual):
                best[at] = trait
            if traits.roles[trait] != role:
                filled = (having[trait] - (values[entity] > 0) + 0.5) / (size + 1)
                own[_LIKELIEST] = max(own[_LIKELIEST], filled)
                own[_UNLIKELIEST] = min(own[_UNLIKELIEST], filled)
                own[_MEAN] += filled
                voters += 1
        own[_MEAN] /= max(voters, 1)


@kernel
def _propose(
    index: Index,
    traits: Traits,
    role: int,
    values: IntArray,
    having: IntArray,
    tally: IntArray,
    targets: IntArray,
    proposals: Proposals,
    least: float,
) -> None:
    """Each trait's tally is cleared as it is used, so it proposes once for a target."""
    for target in targets:
        low, high = edges(index, target, role ^ 1)
        if high - low < 2 or is_full(proposals):
            continue
        _count(traits, index.target[low:high], values, tally, 1)
        for member in index.target[low:high]:
            for trait in traits.of_entity[_span(traits, member)]:
                support, alone = tally[trait, 0], tally[trait, 1]
                tally[trait, 0] = tally[trait, 1] = 0
                if support < 2 or _is_the_head(traits, trait, role, target):
                    continue
                first, last = traits.trait_starts[trait], traits.trait_starts[trait + 1]
                if_empty = confidence(support, alone, last - first, having[trait], True)
                if_filled = confidence(support, alone, last - first, having[trait], False)
                for holder in traits.holders[
                    first : last if max(if_empty, if_filled) >= least else 0
                ]:
                    if (sure := if_filled if values[holder] else if_empty) >= least:
                        propose(proposals, target, holder, sure)
        close_anchor(proposals)
