"""What is believed before any answer: a few hypotheses on how the graph relates to the world.

The numbers here are on the probit scale, and are the same for every graph.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.embedding.vectors import Vectors
from kgvet.model.regression import Scaler
from kgvet.validation.evidence.groups import Groups
from kgvet.validation.evidence.odds import Appraisal, Odds
from kgvet.validation.evidence.process import Features, Latent
from kgvet.validation.evidence.relation import RelationModel
from kgvet.validation.task import Task

SAMPLE = 8192
"""Questions and estimates use at most this many of a rule's facts, drawn uniformly."""


@dataclass(frozen=True)
class Hypothesis:
    """A mean and a spread for the level of the new facts, and for that of the known ones."""

    chance: float
    new_level: float | None
    """None for the level at which as many new facts are true as the odds imply."""
    new_spread: float
    known_level: float
    known_spread: float
    trust: float = 1.0
    """Scales all that the evidence adds to the two levels, and the doubt about it."""


_SURE = 8.0
_SIMPLE = (
    Hypothesis(0.02, _SURE, 0, _SURE, 0, trust=0),  # Every fact is true.
    Hypothesis(0.01, -_SURE, 0, -_SURE, 0, trust=0),  # Every fact is false.
    Hypothesis(0.02, -_SURE, 0, _SURE, 0, trust=0),  # The graph is right and complete.
)
_FOR_RULES = (
    Hypothesis(0.85, None, 0.7, 2.5, 1.2),  # The gaps are much like the rest of the graph.
    Hypothesis(0.10, 0.0, 2.0, 1.5, 1.8, trust=0.7),  # They are not, or the graph is poor.
)
# The known facts that a negative rule contradicts are suspects.
_FOR_DENIALS = (replace(_FOR_RULES[0], known_level=1.0), _FOR_RULES[1])
_FOR_LISTS = (Hypothesis(0.75, 0.0, 1.2, 2.2, 1.2), Hypothesis(0.2, 0.0, 2.5, 1.5, 1.8, trust=0.7))

_MISSING_PER_KNOWN = 0.8
_MOST_TRUE_NEW = 0.8
_NEW_SLOPE, _KNOWN_SLOPE, _RANK_SLOPE = 1.0, 0.5, 0.3
_SPREADS = {
    "new slope": 0.35,
    "known slope": 0.15,
    "bends": 0.2,
    "evidence": 0.17,
    "embedding": 0.15,
}
_GROUP_SPREADS = (0.3, 0.7, 0.4)
"""For a subject, a relation and an object."""

_BENDS = (0.05, 0.3, 0.6, 0.8, 0.92, 0.98)


class Rows(NamedTuple):
    """Some facts as the processes see them."""

    features: Features
    known: BoolArray
    score: FloatArray
    """What the evidence adds to the fact's level."""

    def only(self, fact: int) -> "Rows":
        return Rows(self.features[[fact]], self.known[[fact]], self.score[[fact]])


class Prior:
    """Learned from the task's facts at the positions `sample`; `of` describes any others."""

    def __init__(
        self,
        task: Task,
        embedding: Vectors | None,
        sample: IntArray,
        rng: np.random.Generator,
        models: dict[int, RelationModel],
    ) -> None:
        """`models` keeps what is learned of each relation, for other rules with the same head."""
        self._task, self._embedding = task, embedding
        general = (_FOR_DENIALS if task.rule.negative else _FOR_RULES) if task.rule else _FOR_LISTS
        self.hypotheses = (*general, *_SIMPLE)
        relations, known = task.facts[sample, 1], task.known[sample]
        self._odds = {
            relation: Odds(task, relation, sample[relations == relation], rng, models)
            for relation in np.unique(task.facts[:, 1]).tolist()
        }
        appraisal = _merged(relations, {r: odds.of_sample for r, odds in self._odds.items()})
        ranks = self._ranks(sample)
        self._scale_ranks = Scaler.of(ranks[~known])

        # Slopes turn about the facts that are likeliest to be asked about.
        self._centres = np.zeros(2)
        score = self._score(appraisal, ranks, known)
        weights = 0.02 + expit(appraisal.log_odds) if task.rule else np.ones(len(known))
        for side in np.unique(known):
            self._centres[int(side)] = np.average(
                score[known == side], weights=weights[known == side]
            )
        new_scores = (score - self._centres[0])[~known] if not known.all() else np.zeros(1)
        self._knots, self._reach = np.quantile(new_scores, _BENDS), 0.6 * new_scores.std() + 0.01

        widths = 1, 1, len(_BENDS), appraisal.evidence.shape[1], ranks.shape[1]
        self.dense_spreads = np.repeat(list(_SPREADS.values()), widths)
        """Of the weights of the dense features, after the two levels."""
        self._groups = Groups(task.facts[sample], _GROUP_SPREADS)
        self._spreads = np.r_[self.dense_spreads, self._groups.spreads]
        self.of_sample = self._rows(sample, appraisal, ranks)
        self._implied_level = self._level_for(appraisal.log_odds[~known])

    def of(self, positions: IntArray) -> Rows:
        relations = self._task.facts[positions, 1]
        parts = {
            r: self._odds[r].of(positions[relations == r]) for r in np.unique(relations).tolist()
        }
        return self._rows(positions, _merged(relations, parts), self._ranks(positions))

    def means(self, hypothesis: Hypothesis, rows: Rows) -> FloatArray:
        new_level = self._implied_level if hypothesis.new_level is None else hypothesis.new_level
        levels = np.where(rows.known, hypothesis.known_level, new_level)
        return np.asarray(levels + hypothesis.trust * rows.score)

    def spreads(self, hypothesis: Hypothesis) -> FloatArray:
        """The prior standard deviation of each weight."""
        levels = [hypothesis.new_spread, hypothesis.known_spread]
        return np.concatenate([levels, hypothesis.trust * self._spreads])

    def _ranks(self, positions: IntArray) -> FloatArray:
        """The embedding has memorised the known facts, so it speaks only of new ones."""
        task = self._task
        ranks = np.zeros((len(positions), 4 if self._embedding else 0))
        if self._embedding:
            new = ~task.known[positions]
            ranks[new] = self._embedding.standings(task.facts[positions[new]], task.graph)
        return ranks

    def _score(self, appraisal: Appraisal, ranks: FloatArray, known: BoolArray) -> FloatArray:
        by_rank = -_RANK_SLOPE * ranks[:, :2].sum(axis=1) / 2
        slopes = np.where(known, _KNOWN_SLOPE, _NEW_SLOPE)
        return np.asarray(slopes * appraisal.log_odds + by_rank - self._centres[known.astype(int)])

    def _rows(self, positions: IntArray, appraisal: Appraisal, ranks: FloatArray) -> Rows:
        known = self._task.known[positions]
        score, new = self._score(appraisal, ranks, known), ~known[:, None]
        blocks = [  # As in _SPREADS.
            new * score[:, None],
            ~new * score[:, None] / _KNOWN_SLOPE,
            new * np.exp(-0.5 * ((score[:, None] - self._knots) / self._reach) ** 2),
            appraisal.evidence,
            new * self._scale_ranks(ranks),
        ]
        dense = np.hstack([new, ~new, *blocks], dtype=np.float32)
        return Rows(self._groups.beside(dense, self._task.facts[positions]), known, score)

    def _level_for(self, log_odds: FloatArray) -> float:
        """The level of the new facts at which as many of them are true as their odds imply."""
        true = np.minimum(_MISSING_PER_KNOWN * np.exp(log_odds), 1).sum()
        share = min((true + 0.5) / (len(log_odds) + 1), _MOST_TRUE_NEW)
        rows, new = self.of_sample, ~self.of_sample.known
        variance = rows.features.squared().times(np.r_[0, 0, self._spreads] ** 2)[new]
        low, high = -20.0, 20.0
        while high - low > 0.01 and new.any():
            level = (low + high) / 2
            enough = Latent(level + rows.score[new], variance).probabilities().mean() >= share
            low, high = (low, level) if enough else (level, high)
        return (low + high) / 2


def _merged(relations: IntArray, parts: dict[int, Appraisal]) -> Appraisal:
    """The parts, which come in the order of their relations, in the order of the facts."""
    back = np.argsort(np.argsort(relations, kind="stable"))
    return Appraisal(
        *(np.concatenate(columns)[back] for columns in zip(*parts.values(), strict=True))
    )
