"""Studies each relation of a graph once, and from then on appraises any of its facts."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from kgvet.compute import IntArray
from kgvet.graph.graph import Graph
from kgvet.model.appraisals import SIGNS, Appraisals, ends_as_words
from kgvet.model.design import shrinkage
from kgvet.model.evidence import Counts, Evidence, RelationRules
from kgvet.model.further_rules import FurtherRules
from kgvet.model.prior import Network, frozen_prior
from kgvet.model.study import Examples, Study
from kgvet.model.trait_rules import Traits, traits_of

Lesson = Mapping[str, np.ndarray]
"""What the study of a relation found: its rules' counts, and its corrections to the prior."""

_MOST_STUDIED, _FEWEST_A_RELATION = 1_500_000, 5_000
"""Of a larger graph, a uniform sample of each relation's facts is studied."""

_WITHOUT_A_RULE = -4.0
"""The highest log odds of a new fact that no rule yields."""

_WORTH_DENYING, _RELATIONS_AT_HAND = -3.0, 16


class Appraiser:
    def __init__(self, graph: Graph, further: pl.DataFrame) -> None:
        """`further` is as `further_rules` gives it."""
        self._graph, self._further = graph, further
        self._rules_at_hand = lru_cache(_RELATIONS_AT_HAND)(self._rules)

    def studied(self, relation: int) -> tuple[Appraisals, Lesson]:
        """The relation's studied facts and its candidates, sorted by subject and object."""
        graph, rules = self._graph, self._rules(relation)
        fewest = _FEWEST_A_RELATION / max(graph.relation_sizes[relation], 1)
        share = min(max(_MOST_STUDIED / len(graph.facts), fewest), 1.0)
        examples = Examples.of(rules, share)
        study = Study.of(examples, share, frozen_prior().likeness)
        both = Appraisals.joined(
            [_appraised(rules, study, each, True) for each in (examples.known, examples.candidates)]
        )
        return both[np.argsort(ends_as_words(both.facts))], vars(examples.counts) | vars(study)

    def of(self, relation: int, lesson: Lesson, facts: IntArray) -> Appraisals:
        """Further facts of a relation, which its study did not take in."""
        rules = self._rules_at_hand(relation)
        counts, study = ([lesson[f.name] for f in fields(kind)] for kind in (Counts, Study))
        evidence = rules.evidence(rules.pairs(facts), Counts(*counts))
        return _appraised(rules, Study(*study), evidence, False)

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self._graph)

    def _rules(self, relation: int) -> RelationRules:
        own = self._further.filter(head=self._graph.relations[relation])
        return RelationRules(self._graph, self.traits, relation, FurtherRules(self._graph, own))


def _appraised(rules: RelationRules, study: Study, evidence: Evidence, studied: bool) -> Appraisals:
    networks, context = (
        frozen_prior().truth,
        study.context(evidence, studied, frozen_prior().likeness),
    )
    hidden = [network.hidden(context) for network in networks]
    if_new, if_known, sway = np.mean(list(map(Network.outputs, networks, hidden)), axis=0).T
    if_new /= shrinkage(np.logaddexp(0, sway) ** 2)
    # The networks have seen too few facts of which no rule speaks at all.
    if_new = np.where(evidence.confidence > 0, if_new, np.minimum(if_new, _WITHOUT_A_RULE))
    log_odds, facts = np.where(evidence.known, if_known, if_new), rules.facts(evidence.pairs)

    further, at = evidence.further.astype(np.int8), np.flatnonzero(log_odds > _WORTH_DENYING)
    denier, denial = rules.further.denials(facts[at])
    log_odds[at] -= denial
    further[at[denial > 0]] = denier[denial > 0]
    # Rounded, since the last bits of a product depend on how many facts are appraised together.
    rounded = log_odds.round(3), np.hstack([context[:, SIGNS], hidden[0]], dtype=np.float16)
    empty = evidence.values[:, 0] == 0
    return Appraisals(
        facts,
        evidence.known,
        *rounded,
        empty,
        evidence.reasons,
        evidence.bodies,
        further,
        np.zeros_like(log_odds),
    )
