"""Studies a relation of a graph once, and from then on appraises any of its facts."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from functools import lru_cache

import numpy as np
import polars as pl

from kgvet.compute import FloatArray, IntArray
from kgvet.embedding.vectors import Vectors
from kgvet.graph.schema import Selection
from kgvet.model.appraisals import Appraisals, ends_as_words
from kgvet.model.evidence import Counts, Evidence, RelationRules
from kgvet.model.forms import forms_of
from kgvet.model.further_rules import FurtherRules
from kgvet.model.prior import frozen_prior
from kgvet.model.sourcing import Sourcing
from kgvet.model.study import Examples, Study
from kgvet.model.trait_rules import Traits

Lesson = Mapping[str, np.ndarray]
"""What the study of a relation found: its rules' counts, and its corrections to the prior."""

_MOST_STUDIED, _FEWEST_A_RELATION = 1_500_000, 5_000
"""Of a larger graph, a uniform sample of each relation's facts is studied."""

_WITHOUT_A_RULE = -4.0
"""The highest log odds of a new fact that no rule yields. The networks have seen too few such."""

_OF_A_ONE_OFF = 2.5
"""The log odds of a known fact whose relation is too rare to be studied."""

_RANKED_A_FACT, _FEWEST_RANKED = 0.3, 200
"""An embedding ranks only the likeliest candidates, and any other fact that is as likely."""

_WORTH_A_LOOK, _FEWEST_TO_SCALE, _RELATIONS_AT_HAND = -3.9, 20, 16


class Appraiser:
    def __init__(
        self,
        left_out: Selection,
        further: pl.DataFrame,
        traits: Callable[[], Traits],
        embedding: Callable[[], Vectors] | None,
    ) -> None:
        """`further` is as `further_rules` gives it. The others are called only when needed."""
        self._left_out, self._graph, self._further = left_out, left_out.graph, further
        self._traits, self._embedding = traits, embedding
        self._rules_at_hand = lru_cache(_RELATIONS_AT_HAND)(self._rules)
        self._lock = threading.Lock()
        self._sourcing: Sourcing | None = None

    def studied(self, relation: int) -> tuple[Appraisals, Lesson]:
        """The relation's studied facts and its candidates, sorted by subject and object."""
        if self._graph.one_off_relations[relation]:
            return self._unstudied(self._left_out.rest.facts_of(relation)), {}
        graph, rules = self._left_out.rest, self._rules(relation)
        fewest = _FEWEST_A_RELATION / max(graph.relation_sizes[relation], 1)
        share = min(max(_MOST_STUDIED / len(graph.facts), fewest), 1.0)
        examples = Examples.of(rules, share)
        study = Study.of(examples, share, frozen_prior().likeness)
        known, new = (_appraised(rules, study, each, True) for each in examples[:2])
        most = int(_RANKED_A_FACT * len(known)) + _FEWEST_RANKED
        least = np.sort(new.log_odds)[-most] if len(new) > most else _WORTH_A_LOOK
        new, scale = self._ranked(new, max(least, _WORTH_A_LOOK), None)
        both = Appraisals.joined([self._sourced(known), new])
        lesson = (
            vars(examples.counts) | vars(study) | {"least_ranked": np.r_[least], "scale": scale}
        )
        return both[np.argsort(ends_as_words(both.facts))], lesson

    def of(self, relation: int, lesson: Lesson, facts: IntArray) -> Appraisals:
        """Further facts of a relation, which its study did not take in."""
        if self._graph.one_off_relations[relation]:
            return self._unstudied(facts)
        rules = self._rules_at_hand(relation)
        counts, study = ([lesson[f.name] for f in fields(kind)] for kind in (Counts, Study))
        evidence = rules.evidence(rules.pairs(facts), Counts(*counts))
        rows = self._sourced(_appraised(rules, Study(*study), evidence, False))
        return self._ranked(rows, max(lesson["least_ranked"][0], _WORTH_A_LOOK), lesson["scale"])[0]

    def _unstudied(self, facts: IntArray) -> Appraisals:
        """A relation that is used once or twice has nothing to teach."""
        blank, known = Appraisals.blank(len(facts)), self._graph.knows(facts)
        log_odds = np.where(known, np.float32(_OF_A_ONE_OFF), np.float32(_WITHOUT_A_RULE))
        facts = facts.astype(np.int32)
        return self._sourced(replace(blank, facts=facts, known=known, log_odds=log_odds))

    def _sourced(self, rows: Appraisals) -> Appraisals:
        provenance = self._graph.provenance
        if not (provenance and provenance.evidence_headings and rows.known.any()):
            return rows
        with self._lock:
            self._sourcing = self._sourcing or Sourcing(self._graph, provenance)
        return self._sourcing.added_to(rows)

    def _ranked(
        self, rows: Appraisals, least: float, scale: FloatArray | None
    ) -> tuple[Appraisals, FloatArray]:
        """Adds each likely new fact's `embedding_score`. An embedding has the known ones by heart.

        `scale` has the centres and the weights of its ranks and scores. None takes the rows' own.
        """
        at = np.flatnonzero(~rows.known & (rows.log_odds >= least))
        if not self._embedding or (scale is not None and not len(at)):
            return rows, np.zeros((2, 4))
        found = self._embedding().rank_features(rows.facts[at], self._graph)
        if scale is None and len(at) < _FEWEST_TO_SCALE:
            scale = np.array(self._embedding().usual_scale)
        elif scale is None:
            weights = np.array([-1, -1, 1, 1]) / np.maximum(found.std(axis=0), 0.05)
            scale = np.array([found.mean(axis=0), weights / max((found @ weights).std(), 1)])
        embedding_score = np.zeros(len(rows), np.float32)
        embedding_score[at] = ((found - scale[0]) @ scale[1]).clip(-3, 3).round(2)
        return replace(rows, embedding_score=embedding_score), scale

    def _rules(self, relation: int) -> RelationRules:
        own = self._further.filter(head=self._graph.relations[relation])
        further = FurtherRules(self._graph, own)
        return RelationRules(self._left_out.rest, self._traits(), relation, further)


def _appraised(rules: RelationRules, study: Study, evidence: Evidence, studied: bool) -> Appraisals:
    prior, known, facts = frozen_prior(), evidence.known, rules.facts(evidence.pairs)
    log_odds, profiles = prior.judged(study.context(evidence, studied, prior.likeness), known)
    np.minimum(log_odds, _WITHOUT_A_RULE, out=log_odds, where=~known & (evidence.confidence == 0))

    further, at = evidence.further.astype(np.int8), np.flatnonzero(log_odds > _WORTH_A_LOOK)
    denier, denial = rules.further.denials(facts[at])
    log_odds[at] -= denial
    further[at[denial > 0]] = denier[denial > 0]
    forms = np.zeros((len(facts), 2), np.int32)
    forms[known] = forms_of(rules.graph, facts[known])
    return Appraisals(
        facts,
        known,
        # Rounded, since the last bits of a product depend on how many facts are appraised together.
        log_odds.round(3),
        profiles.astype(np.float16),
        empty=evidence.values[:, 0] == 0,
        reasons=evidence.reasons,
        bodies=evidence.bodies,
        further=further,
        embedding_score=np.zeros_like(log_odds),
        forms=forms,
        scores=np.zeros(len(facts), np.float16),
        origins=np.zeros(len(facts), np.int32),
        swayed=np.zeros_like(log_odds),
        opinions=np.zeros((len(facts), 0), np.float32),
    )
