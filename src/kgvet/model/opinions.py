"""What judges' opinions add to the prior, before people's verdicts show how far they hold.

An opinion bears on its own fact, and through the posterior's regression on all facts like it. How
far a judge is trusted at first depends on whether it tells the facts that the graph makes sure from
those that it makes unlikely. The verdicts then correct that, by relation: see `Design`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.arrays import expit, logit, rows_among
from kgvet.compute import BoolArray, FloatArray
from kgvet.model.appraisals import Appraisals
from kgvet.model.design import Design
from kgvet.model.posterior import Posterior

SURE, UNLIKELY = 2.2, -2.5
"""Facts whose prior log odds lie beyond these put a judge to the test."""

_GRADES = [0.2, 0.45, 0.551, 0.9]
"""They part the opinions into five grades, from a sure no to a sure yes."""

_AT_FIRST = np.array([[0.05, 0.05, 0.05, 0.15, 0.7], [0.4, 0.2, 0.1, 0.15, 0.15]])
"""The shares of the grades that are assumed of an untested judge, on true and on false facts."""

_UNDECIDED, _DECIDED = 0.2, 0.7
"""Bounds on how far the share of a judge's yeses on true facts lies from that of its nos."""

_MOST_FOR, _MOST_AGAINST = 1.8, 3.5
"""No opinion counts for more in log odds at first, since the test's facts are the easy ones."""

_FOR_THE_ASSUMED, _FOR_THE_OTHER_RELATIONS, _OF_A_NEW_FACT = 4.0, 6.0, 0.1
"""In a test, these count as so many facts. A new fact that seems sure often is not."""

_ENOUGH_TO_VARY, _VARIED = 100, 0.05
"""So many opinions on known facts, or on new ones, count in full only if they spread this far."""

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
        """The opinions, as far as verdicts may change their weight. The more is made of one, the
        more there is to correct. What a judge says of all new facts, or all known ones, is no news.
        """
        signed = pl.DataFrame(2 * self.said - 1, orient="row").fill_nan(None)
        news = signed.select(pl.all() - pl.all().mean().over(pl.Series(self.rows.known)))
        made_of = 0.4 * np.abs(self._ratios) * signed.to_numpy()
        return np.asarray(np.nan_to_num(0.2 * news.to_numpy() + made_of))

    @cached_property
    def _ratios(self) -> FloatArray:
        """For each fact and each judge."""
        rows, relations = self.rows, np.unique(self.rows.facts[:, 1], return_inverse=True)[1]
        sure = np.where(rows.known, 1.0, _OF_A_NEW_FACT) * (rows.log_odds > SURE).astype(float)
        unlikely = ((rows.log_odds < UNLIKELY) & ~rows.known).astype(float)
        ratios = np.zeros(self.said.shape)
        for judge, said in enumerate(self.said.T):
            at = np.flatnonzero(~np.isnan(said))
            cells = relations[at], np.digitize(said[at], _GRADES)
            counts = np.zeros((2, relations.max() + 1, len(_GRADES) + 1))
            np.add.at(counts[0], cells, sure[at])
            np.add.at(counts[1], cells, unlikely[at])
            is_used = np.bincount(cells[1], minlength=len(_GRADES) + 1) > 0
            ratios[at, judge] = _log_ratios(counts[0], counts[1], is_used)[cells]
            ratios[at, judge] = ratios[at, judge].clip(-_MOST_AGAINST, _MOST_FOR)
            # A judge that denies most of the likely new facts may only never have heard of them.
            new = at[~rows.known[at]]
            if len(likely := new[rows.log_odds[new] > 0]):
                ratios[new, judge] -= min(ratios[likely, judge].mean(), 0)
            # One that says the same of all known facts, or of all new ones, tells nothing of them.
            for side in (at[rows.known[at]], new):
                if len(side) >= _ENOUGH_TO_VARY:
                    ratios[side, judge] *= min(said[side].std() / _VARIED, 1)
        return ratios.clip(None, _MOST_FOR)


def _log_ratios(on_true: FloatArray, on_false: FloatArray, is_used: BoolArray) -> FloatArray:
    """For each relation and grade, from a judge's counts in the test and the grades that it uses.

    As far as it is undecided on true facts, it is assumed to say the same of false ones.
    """
    fair_if_true, fair_if_false = _AT_FIRST
    if_true = _shares(on_true, _normalised(fair_if_true * is_used + 1e-6))
    lead = (if_true[:, -2:] - if_true[:, :2]).sum(axis=1, keepdims=True)
    opposite = _normalised(np.where(lead > 0, fair_if_false, fair_if_false[::-1]) * is_used + 1e-6)
    decided = ((np.abs(lead) - _UNDECIDED) / (_DECIDED - _UNDECIDED)).clip(0, 1)
    if_false = _shares(on_false, decided * opposite + (1 - decided) * if_true)
    return np.asarray(np.log(if_true / if_false))


def _shares(counts: FloatArray, assumed: FloatArray) -> FloatArray:
    """Each grade's share in each relation, shrunk towards its overall and `assumed` shares."""
    overall = _normalised(counts.sum(axis=0) + _FOR_THE_ASSUMED * assumed)
    return _normalised(counts + _FOR_THE_OTHER_RELATIONS * overall)


def _normalised(counts: FloatArray) -> FloatArray:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
