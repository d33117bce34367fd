"""What the graph says of the facts of one relation, as numbers that mean the same in any graph.

A fact is a *pair* here: its two ends, the one on the relation's more functional side first.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.model import votes
from kgvet.model.path_rules import PathRules
from kgvet.model.proposals import LEAST_CONFIDENCE
from kgvet.model.trait_rules import TraitRules, Traits
from kgvet.rules.sampling import tickets

LINK, PATH, TRAIT_OF_FIRST, TRAIT_OF_SECOND = range(4)
"""The kinds of rule."""

_CANDIDATES_A_FACT, _FEWEST_CANDIDATES, _MISMATCHES = 1.5, 200, 1500


class Evidence(NamedTuple):
    pairs: IntArray
    known: BoolArray
    features: FloatArray
    confidence: FloatArray
    """Of the best rule."""
    reasons: IntArray
    """That rule: its kind, or -1; and two links, or a link and a constant."""
    values: IntArray
    """How many other values each end has."""


class RelationRules:
    """All rules for a relation with a body of one link, a path of two, or one trait of an end."""

    def __init__(self, graph: Graph, traits: Traits, relation: int, share: float) -> None:
        """Only this `share` of the relation's facts are studied."""
        self._graph, self._relation, self._share = graph, relation, share
        self._link = link = int(graph.functional_links[relation])
        facts = graph.facts_of(relation)
        self.studied = self.pairs(facts if share >= 1 else facts[tickets(facts, 0) < share])
        self._values = [
            np.bincount(ends, minlength=len(graph.entities)) for ends in graph.pairs_of(link).T
        ]
        self._paths = PathRules(graph, link, self._values[0], self.studied)
        self._traits = [TraitRules(graph, traits, link ^ s, self._values[s]) for s in (0, 1)]
        self.single_shares = [
            ((values == 1).sum() + 1) / (np.count_nonzero(values) + 2) for values in self._values
        ]

    def pairs(self, facts: IntArray) -> IntArray:
        return np.ascontiguousarray(facts[:, :: -2 if self._link & 1 else 2], np.int32)

    def facts(self, pairs: IntArray) -> IntArray:
        return np.insert(pairs[:, :: -1 if self._link & 1 else 1], 1, self._relation, axis=1)

    def candidates(self) -> tuple[IntArray, float]:
        """The new pairs with the most confident rules, and the least confidence among those."""
        size = int(self._graph.relation_sizes[self._relation])
        most = int(_CANDIDATES_A_FACT * size * min(self._share, 1)) + _FEWEST_CANDIDATES
        first, second = (rules.proposals(size + 4 * most) for rules in self._traits)
        found = [self._paths.proposals(size + 4 * most), first, (second[0][:, ::-1], second[1])]
        pairs, confidences = map(np.concatenate, zip(*found, strict=True))
        order = np.flatnonzero(self._are_new(pairs))
        order = order[np.argsort(-confidences[order], kind="stable")]
        words = pairs[order, 0].astype(np.int64) << 32 | pairs[order, 1]
        best = order[np.sort(np.unique(words, return_index=True)[1])[:most]]
        least = float(confidences[best[-1]]) if len(best) == most else LEAST_CONFIDENCE
        return pairs[np.sort(best)], least

    def mismatches(self) -> IntArray:
        """New pairs of one fact's first end and another's second."""
        size = min(2 * len(self.studied), _MISMATCHES)
        picks = np.random.default_rng(0).integers(max(len(self.studied), 1), size=(2, size))
        pairs = np.column_stack([self.studied[picks[0], 0], self.studied[picks[1], 1]])
        return pairs[self._are_new(pairs)]

    def evidence(self, pairs: IntArray) -> Evidence:
        """Nothing in the features depends on whether the pair itself is known."""
        known, ends = self._graph.knows(self.facts(pairs)), pairs.T
        by_paths, links = self._paths.votes(pairs, known)
        of_first, first = self._traits[0].votes(pairs, known)
        of_second, second = self._traits[1].votes(pairs[:, ::-1], known)
        kinds = by_paths[:, 0], by_paths[:, 1], of_first, of_second
        best = np.column_stack([each[:, votes.BEST] for each in kinds])
        kind, rows = best.argmax(axis=1), np.arange(len(pairs))
        terms = np.concatenate([links, first[:, None], second[:, None]], axis=1)[rows, kind]
        reasons = np.column_stack([np.where(best[rows, kind] > 0, kind, -1), terms])

        values = np.column_stack([self._values[side][ends[side]] - known for side in (0, 1)])
        degrees = np.diff(self._graph.edge_spans(pairs.ravel())).reshape(-1, 2) - known[:, None]
        columns = [
            *map(_scaled, kinds),
            values == 0,
            np.log1p(np.hstack([values, degrees - values]).clip(0), dtype=np.float32),
            np.broadcast_to(self.single_shares, (len(pairs), 2)),
        ]
        features = np.hstack(columns, dtype=np.float32)
        return Evidence(pairs, known, features, best[rows, kind], reasons.astype(np.int32), values)

    def _are_new(self, pairs: IntArray) -> BoolArray:
        return np.asarray(~self._graph.knows(self.facts(pairs)) & (pairs[:, 0] != pairs[:, 1]))


def _scaled(each: FloatArray) -> FloatArray:
    """Shares become log odds, and counts and sums logs."""
    shares, sums = slice(votes.SUPPORT_OF_BEST), slice(votes.SUPPORT_OF_BEST, votes.SUM_LIFT)
    each[:, shares] = np.log((each[:, shares] + 0.01) / (1.01 - each[:, shares]))
    each[:, sums] = np.log(each[:, sums] + 0.1)
    each[:, votes.SUM_LIFT] = np.arcsinh(each[:, votes.SUM_LIFT])
    return each
