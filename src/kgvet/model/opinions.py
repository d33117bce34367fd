"""What judges' opinions add to the prior, before people's verdicts show how far they hold.

An opinion bears on its own fact, and through the posterior's regression on all facts like it. How
far a judge is trusted at first depends on whether it tells the facts that the graph makes sure from
those that it makes unlikely. The verdicts then correct that, by relation: see `Design`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from kgvet.arrays import rows_among
from kgvet.compute import FloatArray, IntArray
from kgvet.model.appraisals import Appraisals
from kgvet.model.design import Design
from kgvet.model.posterior import Posterior

SURE, UNLIKELY = 2.2, -2.5
"""Facts whose prior log odds lie beyond these put a judge to the test."""

_GRADES = [0.2, 0.45, 0.551, 0.9]
"""They part the opinions into five grades, from a sure no to a sure yes."""

_AT_FIRST = np.array([[0.05, 0.05, 0.05, 0.15, 0.7], [0.4, 0.2, 0.1, 0.15, 0.15]])
"""The shares of the grades that are assumed of an untested judge, on true and on false facts."""

_MOST_FOR, _MOST_AGAINST = 1.8, 3.5
"""No opinion counts for more in log odds at first, since the test's facts are the easy ones."""

_FOR_THE_ASSUMED, _FOR_THE_OTHER_RELATIONS, _OF_A_NEW_FACT = 4.0, 6.0, 0.1
"""In a test, these count as so many facts. A new fact that seems sure often is not."""

_TAUGHT = -1.5, 2.0
"""The opinions on other facts move a fact's log odds no further, so that no judge has a veto."""

_GENERALISED, _MOST_TEACHING, _WORTH_A_LOOK, _BATCH = 0.8, 10_000, -4.0, 1 << 16


@dataclass(frozen=True, eq=False)
class Opinions:
    rows: Appraisals
    """Each fact with an opinion once, as the model appraises it with none."""
    said: FloatArray
    """For each of them and each judge: the probability, or NaN."""

    def added_to(self, rows: Appraisals) -> Appraisals:
        swayed = np.zeros(len(rows), np.float32)
        worth = np.flatnonzero(rows.known | (rows.log_odds > _WORTH_A_LOOK))
        for batch in np.split(worth, range(_BATCH, len(worth), _BATCH)):
            swayed[batch] = (_GENERALISED * self._lesson_for(rows[batch])).clip(*_TAUGHT)
        # Yeses on known facts are no news, and must not hide the errors that the judge misses.
        np.minimum(swayed, 0, out=swayed, where=rows.known)
        opinions = np.zeros((len(rows), self.said.shape[1]), np.float32)
        at = rows_among(rows.facts, self.rows.facts)
        swayed[at >= 0] += self._evidence[at[at >= 0]]
        opinions[at >= 0] = self._loads[at[at >= 0]]
        log_odds = rows.log_odds + (swayed := swayed.round(3))
        return replace(rows, log_odds=log_odds, swayed=swayed, opinions=opinions)

    def _lesson_for(self, rows: Appraisals) -> FloatArray:
        """How far the opinions on other facts move these facts' log odds."""
        if not len(rows):
            return np.zeros(0)
        design = Design.of(rows)
        taught, untaught = (each.scores(design).probabilities() for each in self._posteriors)
        return np.asarray(logit(taught.clip(1e-5, 1 - 1e-5)) - logit(untaught.clip(1e-5, 1 - 1e-5)))

    @cached_property
    def _posteriors(self) -> tuple[Posterior, Posterior]:
        """With the opinions as answers that may be wrong, and with none."""
        at = np.flatnonzero(np.abs(self._evidence) > 0.3)
        at = at[:: 1 + len(at) // _MOST_TEACHING]
        design, evidence = Design.of(self.rows[at]), self._evidence[at]
        given = design, evidence > 0, expit(-np.abs(evidence))
        return Posterior(*given), Posterior(given[0][:0], given[1][:0], given[2][:0])

    @cached_property
    def _evidence(self) -> FloatArray:
        """Each fact's log likelihood ratio. Judges err alike, so several count for less."""
        judges = (~np.isnan(self.said)).sum(axis=1)
        return np.asarray(self._ratios.sum(axis=1) / np.sqrt(np.maximum(judges, 1)))

    @cached_property
    def _loads(self) -> FloatArray:
        """The opinions from -1 to 1. The more is made of one, the more there is to correct."""
        return np.nan_to_num((2 * self.said - 1) * (0.3 + 0.4 * np.abs(self._ratios)))

    @cached_property
    def _ratios(self) -> FloatArray:
        rows, relations = self.rows, np.unique(self.rows.facts[:, 1], return_inverse=True)[1]
        sure = np.where(rows.known, 1.0, _OF_A_NEW_FACT) * (rows.log_odds > SURE)
        unlikely = ((rows.log_odds < UNLIKELY) & ~rows.known).astype(float)
        ratios = []
        for said in self.said.T:
            grades, has_said = np.digitize(np.nan_to_num(said), _GRADES), ~np.isnan(said)
            is_used = np.bincount(grades[has_said], minlength=len(_GRADES) + 1) > 0
            if_true, if_false = (
                _shares(grades, weights * has_said, relations, assumed * (is_used + 1e-6))
                for weights, assumed in zip((sure, unlikely), _AT_FIRST, strict=True)
            )
            ratios.append(np.log(if_true / if_false) * has_said)
        return np.column_stack(ratios).clip(-_MOST_AGAINST, _MOST_FOR)


def _shares(
    grades: IntArray, weights: FloatArray, relations: IntArray, assumed: FloatArray
) -> FloatArray:
    """For each fact, the weighted share of its grade in its relation, drawn towards that in all."""
    counts = np.zeros((relations.max() + 1, len(assumed)))
    np.add.at(counts, (relations, grades), weights)
    overall = counts.sum(axis=0) + _FOR_THE_ASSUMED * assumed / assumed.sum()
    counts += _FOR_THE_OTHER_RELATIONS * overall / overall.sum()
    return np.asarray((counts / counts.sum(axis=1, keepdims=True))[relations, grades])
