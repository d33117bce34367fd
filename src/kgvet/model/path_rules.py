"""Every rule for a relation whose body is one link across the head, or a path of two.

A body is the two links that lead from the head's ends to the entity between them, or one link and
-1. Its *key* is those two in one word.
"""

from functools import partial

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, edges, first_at_least
from kgvet.mining.triangles import TRIANGLE, paths_between
from kgvet.model.proposals import Proposals, close_anchor, is_full, propose, proposed
from kgvet.model.votes import VOTES, confidence, vote
from kgvet.rules.measures import RuleCounter
from kgvet.rules.shape import Shape

_LEAST_SUPPORT, _LEAST_COVERAGE, _LEAST_RATE = 2, 0.001, 0.01
"""A body is sized only until its rule's confidence is known to be below the last."""

_MOST_STARTS, _STARTS_A_FACT, _MOST_MIDDLES = 8192, 32, 64
"""Sizes are estimated from so many start entities, and a start proposes by so many middle ones."""


class PathRules:
    def __init__(self, graph: Graph, link: int, values: IntArray, counted: IntArray) -> None:
        """`values` counts each entity's edges with the head's `link`. `counted` is a uniform sample
        of the pairs that it joins."""
        self._graph, self._link, self._values = graph, link, values
        self._halt = np.zeros(1, np.bool_)
        self._counted = counted, *self._bodies(counted)
        _, pair, keys = self._counted
        keys, body = np.unique(keys, return_inverse=True)
        support = np.bincount(body, minlength=len(keys))
        alone = np.bincount(body, values[counted[pair, 0]] == 1, len(keys))
        kept = support >= max(_LEAST_SUPPORT, _LEAST_COVERAGE * len(counted))
        scale = graph.relation_sizes[link >> 1] / max(len(counted), 1)
        support, alone = scale * support[kept], scale * alone[kept]
        size, pca_size = np.maximum(self._sizes(keys[kept], support), support)
        self._keys = keys[kept]
        self._counts = np.column_stack([support, alone, np.maximum(size, pca_size), pca_size])

    def proposals(self, most: int) -> tuple[IntArray, FloatArray]:
        """Pairs, known ones too, and the confidence of the best rule for each."""
        index, links = self._graph.index, _links(self._keys)
        good = self._counts[:, 0] > _LEAST_RATE * self._counts[:, 3]
        is_start = np.zeros(len(self._values), np.bool_)
        for link in set(links[good, 0].tolist()):
            is_start[self._graph.sources(link)] = True
        starts = np.flatnonzero(is_start).astype(np.int32)
        firsts = np.searchsorted(links[good, 0], np.arange(len(index.link_sources)))
        rules = firsts, links[good, 1].copy(), self._counts[good]
        fill = partial(_propose, index, starts, self._values, *rules)
        return proposed(len(self._values), most, fill)

    def votes(self, pairs: IntArray, known: BoolArray) -> tuple[FloatArray, IntArray]:
        """For each pair: the `VOTES` of the single links and of the paths, and the best's links.

        A link that joins the pair, and hardly ever a pair of the relation, votes against it.
        """
        counted, *found = self._counted
        pair, keys = found if pairs is counted else self._bodies(pairs)
        votes, best = (
            np.zeros((len(pairs), 2, len(VOTES)), np.float32),
            np.full((len(pairs), 2), -1),
        )
        empty = self._values[pairs[:, 0]] == known
        _vote(pair, keys, self._keys, self._counts, empty, known, votes, best)
        return votes, _links(best.ravel()).reshape(-1, 2, 2)

    def _bodies(self, pairs: IntArray) -> tuple[IntArray, IntArray]:
        """Each pair that a body joins, and that body's key."""
        pair, links = paths_between(self._graph, pairs, self._halt)
        keys = links[:, 0].astype(np.int64) << 32 | links[:, 1] + 1
        other = keys != self._link << 32
        return pair[other], keys[other]

    def _sizes(self, keys: IntArray, support: FloatArray) -> FloatArray:
        """Each body's size, and its PCA size."""
        graph, links, sizes = self._graph, _links(keys), np.zeros((2, len(keys)))
        for at in np.flatnonzero(links[:, 1] < 0).tolist():
            starts = graph.pairs_of(links[at, 0])[:, 0]
            share = (self._values[starts[:: 1 + len(starts) // _MOST_STARTS]] > 0).mean()
            sizes[:, at] = len(starts), share * len(starts)
        if (paths := links[:, 1] >= 0).any():
            rows = np.insert(links[paths], 0, self._link, axis=1)
            limits = (support[paths] / _LEAST_RATE).astype(np.int64)
            starts = np.minimum(_STARTS_A_FACT * support[paths], _MOST_STARTS).astype(np.int64)
            counter = RuleCounter(graph, Shape(TRIANGLE), self._halt)
            size, pca_size = np.minimum(counter.rough_sizes(rows, limits, starts), limits)
            # Past its limit, nothing is known of how many instances have an empty slot.
            sizes[:, paths] = np.where(size < limits, size, pca_size + limits), pca_size
        return sizes


def _links(keys: IntArray) -> IntArray:
    return np.column_stack([keys >> 32, (keys & 0xFFFFFFFF) - 1]).astype(np.int32)


@kernel
def _vote(
    pairs: IntArray,
    keys: IntArray,
    rule_keys: IntArray,
    counts: FloatArray,
    empty: BoolArray,
    known: BoolArray,
    votes: FloatArray,
    best: IntArray,
) -> None:
    for at in range(len(pairs)):
        pair, key = pairs[at], keys[at]
        rule, is_path = first_at_least(rule_keys, 0, len(rule_keys), key), int(key & 0xFFFFFFFF > 0)
        own = 0.0, 0.0, 1.0 / _LEAST_RATE, 1.0 / _LEAST_RATE
        if rule < len(rule_keys) and rule_keys[rule] == key:
            own = counts[rule, 0], counts[rule, 1], counts[rule, 2], counts[rule, 3]
        if vote(votes[pair, is_path], own, empty[pair], known[pair], _LEAST_RATE):
            best[pair, is_path] = key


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
    """`firsts` says where the rules with each first link start."""
    for start in starts:
        for group in range(index.entity_groups[start], index.entity_groups[start + 1]):
            middles = index.target[index.group_edges[group] : index.group_edges[group + 1]]
            for rule in range(firsts[index.group_link[group]], firsts[index.group_link[group] + 1]):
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
