"""The odds that each of a task's facts would be in the graph, judged without looking it up.

If a share c of the true facts is in the graph, whichever they are, then a new fact is true with
probability (1 - c) / c times these odds. The graph gives the odds; the answers have to give c.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.model.regression import Logistic, Scaler
from kgvet.validation.evidence.relation import RelationModel
from kgvet.validation.task import Task

MOST_EXAMPLES, _FEWEST_EXAMPLES = 3000, 100
_MOST_WITNESSES = 30
_RIDGE = 30.0


class Appraisal(NamedTuple):
    log_odds: FloatArray
    evidence: FloatArray
    """Standardised, shape (facts, features)."""


class Odds:
    """For the task's facts of one relation. It learns from those at the positions `sample`."""

    def __init__(
        self,
        task: Task,
        relation: int,
        sample: IntArray,
        rng: np.random.Generator,
        models: dict[int, RelationModel],
    ) -> None:
        self._task = task
        ours = task.facts[:, 1] == relation
        examples = int(max(MOST_EXAMPLES * ours.mean(), _FEWEST_EXAMPLES))
        if relation not in models:
            models[relation] = RelationModel(task.graph, relation, examples, rng)
        self._relation = model = models[relation]
        evidence = model.evidence(task.facts[sample])
        likeness = model.likeness(evidence)
        self._centre = likeness.mean() if len(sample) else 0.0
        strength = np.exp(likeness - self._centre)
        self._company = [_Company(task, column, ours, sample, strength) for column in (0, 2)]
        self._sample = sample

        features = np.hstack([evidence, self._context(sample, strength)])
        self._scale, known = Scaler.of(features), task.known[sample]
        if task.rule:
            self._odds = Logistic.fit(features, known, _RIDGE, likeness - self._centre)
        else:
            # A list may hold no known facts, so the relation's own stand in for them.
            both = np.vstack([evidence[~known], model.examples])
            labels = np.arange(len(both)) >= (~known).sum()
            self._odds = Logistic.fit(both, labels, _RIDGE, model.likeness(both) - self._centre)
        self.of_sample = self._appraise(sample, evidence)

    def of(self, positions: IntArray) -> Appraisal:
        return self._appraise(positions, self._relation.evidence(self._task.facts[positions]))

    def _appraise(self, positions: IntArray, evidence: FloatArray) -> Appraisal:
        start = self._relation.likeness(evidence) - self._centre
        features = np.hstack([evidence, self._context(positions, np.exp(start))])
        log_odds = start + self._odds(features if self._task.rule else evidence)
        return Appraisal(log_odds, self._scale(features))

    def _context(self, positions: IntArray, strength: FloatArray) -> FloatArray:
        task, sampled = self._task, np.isin(positions, self._sample)
        columns = [company.evidence(positions, strength, sampled) for company in self._company]
        if task.grounding:
            counts = task.grounding.witness_counts(task.facts[positions], _MOST_WITNESSES)
            columns.append(np.log(counts)[:, None])
        return np.hstack(columns)


class _Company:
    """The task's other facts with the same subject, or the same object."""

    def __init__(
        self, task: Task, column: int, ours: BoolArray, sample: IntArray, strength: FloatArray
    ) -> None:
        self._ends, self._known = task.facts[:, column], task.known
        self._entities, group = np.unique(self._ends[ours], return_inverse=True)
        self._sizes, self._hits = np.bincount(group), np.bincount(group, task.known[ours])
        self._usual_rate = (self._hits.sum() + 0.5) / (self._sizes.sum() + 1)

        # A new fact outside the sample counts as a rival of the usual strength.
        new = ~task.known[sample]
        self._usual_strength = strength[new].mean() if new.any() else 1.0
        self._rivals = (self._sizes - self._hits) * self._usual_strength
        np.add.at(self._rivals, self._group(sample[new]), strength[new] - self._usual_strength)

    def evidence(self, positions: IntArray, strength: FloatArray, sampled: BoolArray) -> FloatArray:
        """How many they are, how often they are known, and how the fact rivals the new ones."""
        group, known = self._group(positions), self._known[positions]
        others, hits = self._sizes[group] - 1, self._hits[group] - known
        own = np.where(sampled, strength, self._usual_strength) * ~known
        rivals = np.maximum(self._rivals[group] - own, 0)
        columns = [
            np.log1p(others),
            np.log((hits + 1) / (others * self._usual_rate + 1)),
            np.log(strength / (strength + rivals) + 1e-3),
        ]
        return np.column_stack(columns)

    def _group(self, positions: IntArray) -> IntArray:
        return np.searchsorted(self._entities, self._ends[positions])
