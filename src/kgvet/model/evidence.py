"""What the graph says of the facts of one relation, as numbers that mean the same in any graph.

A fact is a *pair* here: its two ends, the one on the relation's more functional side first.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.model import votes
from kgvet.model.appraisals import ends_as_words
from kgvet.model.further_rules import FurtherRules
from kgvet.model.path_rules import Bodies, PathRules
from kgvet.model.proposals import LEAST_CONFIDENCE
from kgvet.model.trait_rules import TraitRules, Traits
from kgvet.rules.sampling import tickets

ROLE, PATH, TRAIT_OF_FIRST, TRAIT_OF_SECOND, FURTHER = range(5)
"""The kinds of rule."""

_AS_A_REASON = np.array([1.5, 1.5, 1, 1], np.float32)
"""A rule with no constant tells a reader more, so it is the reason even if it is less confident."""

_CANDIDATES_A_FACT, _FEWEST_CANDIDATES, _MISMATCHES = 1.5, 200, 1500


@dataclass(frozen=True, eq=False)
class Counts:
    """The counts of a relation's rules, as `votes.vote` takes them."""

    path_keys: IntArray
    path_counts: FloatArray
    further_counts: FloatArray


class Evidence(NamedTuple):
    pairs: IntArray
    known: BoolArray
    features: FloatArray
    confidence: FloatArray
    """The confidence of each fact's best rule."""
    reasons: IntArray
    """The rule to show: its kind, or -1; and two roles, a role and a constant, or its number."""
    bodies: IntArray
    """The two roles of the best rule with no constant, even if it has no support."""
    further: IntArray
    """The number of the first further rule that yields the fact, or -1."""
    values: IntArray
    """How many other values each end has."""


class RelationRules:
    """All rules for a relation with a body of one role, a path of two, or one trait of an end;
    and some `further` ones."""

    def __init__(self, graph: Graph, traits: Traits, relation: int, further: FurtherRules) -> None:
        self.graph, self._relation, self.further = graph, relation, further
        self._role = role = int(graph.functional_roles[relation])
        self._values = [
            np.bincount(ends, minlength=len(graph.entities)) for ends in graph.pairs_of(role).T
        ]
        self._paths = PathRules(graph, role, self._values[0])
        self._traits = [TraitRules(graph, traits, role ^ s, self._values[s]) for s in (0, 1)]
        self._single_shares = [
            ((values == 1).sum() + 1) / (np.count_nonzero(values) + 2) for values in self._values
        ]

    def pairs(self, facts: IntArray) -> IntArray:
        return np.ascontiguousarray(facts[:, :: -2 if self._role & 1 else 2], np.int32)

    def facts(self, pairs: IntArray) -> IntArray:
        return np.insert(pairs[:, :: -1 if self._role & 1 else 1], 1, self._relation, axis=1)

    def counted(self, share: float) -> tuple[Counts, Evidence, IntArray, float]:
        """From this `share` of the relation's facts: the rules' counts; the evidence on those
        facts; the *candidates*, which are the new pairs with the most confident rules; and the
        least confidence among those."""
        facts = self.graph.facts_of(self._relation)
        studied = self.pairs(facts if share >= 1 else facts[tickets(facts, 0) < share])
        of_paths = self._paths.counted(studied, bodies := self._paths.bodies(studied))
        of_further, proposed, sure = self.further.counted(self._role, self._values[0])
        counts = Counts(*of_paths, of_further)

        most = int(_CANDIDATES_A_FACT * len(facts) * share) + _FEWEST_CANDIDATES
        room = len(facts) + 4 * most
        first, second = (rules.proposals(room) for rules in self._traits)
        found = [self._paths.proposals(*of_paths, room), first, (second[0][:, ::-1], second[1])]
        found.append((self.pairs(proposed), sure))
        pairs, confidences = map(np.concatenate, zip(*found, strict=True))
        order = np.flatnonzero(self._are_new(pairs))
        order = order[np.argsort(-confidences[order], kind="stable")]
        best = order[np.sort(np.unique(ends_as_words(pairs[order]), return_index=True)[1])[:most]]
        least = float(confidences[best[-1]]) if len(best) == most else LEAST_CONFIDENCE
        return counts, self.evidence(studied, counts, bodies), pairs[np.sort(best)], least

    def mismatches(self, known: IntArray) -> IntArray:
        """New pairs of one known pair's first end and another's second."""
        size = min(2 * len(known), _MISMATCHES)
        picks = np.random.default_rng(0).integers(max(len(known), 1), size=(2, size))
        pairs = np.column_stack([known[picks[0], 0], known[picks[1], 1]])
        return pairs[self._are_new(pairs)]

    def evidence(self, pairs: IntArray, counts: Counts, bodies: Bodies | None = None) -> Evidence:
        """Nothing in the features depends on whether the pair itself is known."""
        known, ends = self.graph.knows(facts := self.facts(pairs)), pairs.T
        empty, bodies = self._values[0][ends[0]] == known, bodies or self._paths.bodies(pairs)
        by_paths, roles, joins = PathRules.votes(
            counts.path_keys, counts.path_counts, bodies, empty, known
        )
        by_role = (by_paths[:, 0, votes.BEST] >= by_paths[:, 1, votes.BEST]) & (roles[:, 0, 0] >= 0)
        body = np.where(by_role[:, None], roles[:, 0], roles[:, 1])
        longer, further = self.further.vote(
            counts.further_counts, facts, empty, known, by_paths[:, 1]
        )
        joins = np.maximum(joins, (further >= 0)[:, None])  # A further rule joins them in one way.
        of_first, first = self._traits[0].votes(pairs, known)
        of_second, second = self._traits[1].votes(pairs[:, ::-1], known)
        kinds = by_paths[:, 0], by_paths[:, 1], of_first, of_second
        best = np.column_stack([each[:, votes.BEST] for each in kinds])
        kind, rows = (best * _AS_A_REASON).argmax(axis=1), np.arange(len(pairs))
        terms = np.concatenate([roles, first[:, None], second[:, None]], axis=1)[rows, kind]
        reasons = np.column_stack([kind, terms]).astype(np.int32)
        by_further = (kind == PATH) & (longer >= 0)
        reasons[by_further] = FURTHER, 0, -1
        reasons[by_further, 1] = longer[by_further]
        reasons[best[rows, kind] == 0] = -1

        values = np.column_stack([self._values[side][ends[side]] - known for side in (0, 1)])
        degrees = np.diff(self.graph.edge_spans(pairs.ravel())).reshape(-1, 2) - known[:, None]
        columns = [
            *map(_scaled, kinds),
            np.log(joins + 0.1),
            values == 0,
            np.log1p(np.hstack([values, degrees - values]).clip(0), dtype=np.float32),
            np.broadcast_to(self._single_shares, (len(pairs), 2)),
        ]
        features = np.hstack(columns, dtype=np.float32)
        return Evidence(pairs, known, features, best.max(axis=1), reasons, body, further, values)

    def _are_new(self, pairs: IntArray) -> BoolArray:
        return np.asarray(~self.graph.knows(self.facts(pairs)) & (pairs[:, 0] != pairs[:, 1]))


def _scaled(each: FloatArray) -> FloatArray:
    """Shares become log odds, and counts and sums logs."""
    shares, sums = slice(votes.SUPPORT_OF_BEST), slice(votes.SUPPORT_OF_BEST, votes.SUM_LIFT)
    each[:, shares] = np.log((each[:, shares] + 0.01) / (1.01 - each[:, shares]))
    each[:, sums] = np.log(each[:, sums] + 0.1)
    each[:, votes.SUM_LIFT] = np.arcsinh(each[:, votes.SUM_LIFT])
    return each
