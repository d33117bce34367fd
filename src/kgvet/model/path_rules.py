"""Every rule for a relation whose body is one role across the head, or a path of two.

A body is the two roles that lead from the head's ends to the entity between them, or one role and
-1. Its *key* is those two in one word.
"""

from functools import partial

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, edges, first_at_least
from kgvet.model.proposals import Proposals, close_anchor, is_full, propose, proposed
from kgvet.model.votes import BEST, LEAST_RATE, SUM, VOTES, confidence, vote
from kgvet.rules.counting.strategies import TwoSteps
from kgvet.rules.counting.triangles import TRIANGLE, paths_between
from kgvet.rules.shape import Shape

_LEAST_SUPPORT, _LEAST_COVERAGE = 2, 0.001
_MOST_STARTS, _STARTS_A_FACT, _MOST_MIDDLES = 8192, 32, 64
"""Sizes are estimated from so many start entities, and a start proposes by so many middle ones."""


Bodies = tuple[IntArray, IntArray, IntArray]
"""Each of some pairs that a body joins, that body's key, and in how many ways it joins the pair."""

_WAYS_OF_BEST, _WEIGHED_WAYS, _ALL_WAYS = range(3)


class PathRules:
    """The caller keeps the rules' `keys`, ascending, and their `counts` as `vote` takes them."""

    def __init__(self, graph: Graph, role: int, values: IntArray) -> None:
        """`values` counts each entity's edges with the head's `role`."""
        self._graph, self._role, self._values = graph, role, values
        self._halt = np.zeros(1, np.bool_)

    def bodies(self, pairs: IntArray) -> Bodies:
        pair, keys, ways = bodies_between(self._graph, pairs)
        other = keys != self._role << 32
        return pair[other], keys[other], ways[other]

    def counted(self, pairs: IntArray, bodies: Bodies) -> tuple[IntArray, FloatArray]:
        """The keys and counts, from a uniform sample of the pairs that the head's role joins."""
        keys, body = np.unique(bodies[1], return_inverse=True)
        support = np.bincount(body, minlength=len(keys))
        alone = np.bincount(body, self._values[pairs[bodies[0], 0]] == 1, len(keys))
        kept = support >= max(_LEAST_SUPPORT, _LEAST_COVERAGE * len(pairs))
        scale = self._graph.relation_sizes[self._role >> 1] / max(len(pairs), 1)
        support, alone = scale * support[kept], scale * alone[kept]
        size, pca_size = np.maximum(self._sizes(keys[kept], support), support)
        return keys[kept], np.column_stack([support, alone, np.maximum(size, pca_size), pca_size])

    def proposals(
        self, keys: IntArray, counts: FloatArray, most: int
    ) -> tuple[IntArray, FloatArray]:
        """Pairs, known ones too, and the confidence of the best rule for each."""
        index, roles = self._graph.index, roles_of(keys)
        good = counts[:, 0] > LEAST_RATE * counts[:, 3]
        is_start = np.zeros(len(self._values), np.bool_)
        for role in set(roles[good, 0].tolist()):
            is_start[self._graph.sources(role)] = True
        starts = np.flatnonzero(is_start).astype(np.int32)
        firsts = np.searchsorted(roles[good, 0], np.arange(len(index.role_sources)))
        rules = firsts, roles[good, 1].copy(), counts[good]
        fill = partial(_propose, index, starts, self._values, *rules)
        return proposed(len(self._values), most, fill)

    @staticmethod
    def votes(
        keys: IntArray, counts: FloatArray, bodies: Bodies, empty: BoolArray, known: BoolArray
    ) -> tuple[FloatArray, IntArray, FloatArray]:
        """For each pair: the `VOTES` of the single roles and of the paths; the best's roles; and in
        how many ways paths join it: the best, all weighed by their confidence, and all.

        A role that joins the pair, and hardly ever a pair of the relation, votes against it.
        """
        votes = np.zeros((len(known), 2, len(VOTES)), np.float32)
        best = np.full((len(known), 2), -1)
        joins = np.zeros((len(known), 3), np.float32)
        _vote(*bodies, keys, counts, empty, known, votes, best, joins)
        return votes, roles_of(best.ravel()).reshape(-1, 2, 2), joins

    def _sizes(self, keys: IntArray, support: FloatArray) -> FloatArray:
        """Each body's size, and its PCA size."""
        graph, roles, sizes = self._graph, roles_of(keys), np.zeros((2, len(keys)))
        for at in np.flatnonzero(roles[:, 1] < 0).tolist():
            starts = graph.pairs_of(roles[at, 0])[:, 0]
            share = (self._values[starts[:: 1 + len(starts) // _MOST_STARTS]] > 0).mean()
            sizes[:, at] = len(starts), share * len(starts)
        if (paths := roles[:, 1] >= 0).any():
            rows = np.insert(roles[paths], 0, self._role, axis=1)
            limits = (support[paths] / LEAST_RATE).astype(np.int64)
            starts = np.minimum(_STARTS_A_FACT * support[paths], _MOST_STARTS).astype(np.int64)
            counter = TwoSteps(graph, Shape(TRIANGLE), self._halt)
            size, pca_size = np.minimum(counter.rough_sizes(rows, limits, starts), limits)
            # Past its limit, nothing is known of how many instances have an empty slot.
            sizes[:, paths] = np.where(size < limits, size, pca_size + limits), pca_size
        return sizes


def bodies_between(graph: Graph, pairs: IntArray) -> Bodies:
    pair, roles, ways = paths_between(graph, pairs, np.zeros(1, np.bool_))
    return pair, roles[:, 0].astype(np.int64) << 32 | roles[:, 1] + 1, ways


def roles_of(keys: IntArray) -> IntArray:
    return np.column_stack([keys >> 32, (keys & 0xFFFFFFFF) - 1]).astype(np.int32)


@kernel
def _vote(
    pairs: IntArray,
    keys: IntArray,
    ways: IntArray,
    rule_keys: IntArray,
    counts: FloatArray,
    empty: BoolArray,
    known: BoolArray,
    votes: FloatArray,
    best: IntArray,
    joins: FloatArray,
) -> None:
    for at in range(len(pairs)):
        pair, key = pairs[at], keys[at]
        rule, is_path = first_at_least(rule_keys, 0, len(rule_keys), key), int(key & 0xFFFFFFFF > 0)
        own = 0.0, 0.0, 1.0 / LEAST_RATE, 1.0 / LEAST_RATE
        if rule < len(rule_keys) and rule_keys[rule] == key:
            own = counts[rule, 0], counts[rule, 1], counts[rule, 2], counts[rule, 3]
        before, reads_forwards = votes[pair, 1, SUM], key < best[pair, is_path]
        if vote(votes[pair, is_path], own, empty[pair], known[pair], LEAST_RATE, reads_forwards):
            best[pair, is_path] = key
            if is_path:
                joins[pair, _WAYS_OF_BEST] = ways[at]
        elif votes[pair, is_path, BEST] == 0:  # Even a body with no support marks a kind of fact.
            best[pair, is_path] = max(best[pair, is_path], key)
        joins[pair, _WEIGHED_WAYS] += (votes[pair, 1, SUM] - before) * ways[at]
        joins[pair, _ALL_WAYS] += is_path * ways[at]


@kernel
def _propose(
    index: Index,
    starts: IntArray,
    values: IntArray,
    firsts: IntArray,
    seconds: IntArray,
    counts: FloatArray,
    proposals: Proposals,
    least: float,
) -> None:
    """`firsts` says where the rules with each first role start."""
    for start in starts:
        for slot in range(index.entity_slots[start], index.entity_slots[start + 1]):
            middles = index.target[index.slot_edges[slot] : index.slot_edges[slot + 1]]
            for rule in range(firsts[index.slot_role[slot]], firsts[index.slot_role[slot] + 1]):
                own = counts[rule]
                sure = confidence(own[0], own[1], own[2], own[3], values[start] == 0)
                if sure < least:
                    continue
                if seconds[rule] < 0:
                    for end in middles:
                        propose(proposals, start, end, sure)
                    continue
                for middle in middles[:_MOST_MIDDLES]:
                    low, high = edges(index, middle, seconds[rule] ^ 1)
                    for end in index.target[low:high]:
                        if middle != start and middle != end:
                            propose(proposals, start, end, sure)
        close_anchor(proposals)
        if is_full(proposals):
            return
