"""Which of the graph's own facts are likeliest to be wrong."""

from copy import copy
from typing import Self

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from kgvet.compute import BoolArray, FloatArray, IntArray, Workers
from kgvet.embedding.vectors import Vectors
from kgvet.progress import Report
from kgvet.settings import ReviewSettings
from kgvet.validation.evidence.groups import Groups
from kgvet.validation.evidence.process import Process
from kgvet.validation.evidence.relation import RelationModel
from kgvet.validation.task import Task

_MOST_STUDIED, _EXAMPLES, _FEWEST_EXAMPLES = 50_000, 20_000, 100

# Each sign's prior weight and its spread, on the probit scale. A negative weight speaks against.
_SIGNS = {
    "level": (2.3, 0.7),
    "contradicted": (-2.0, 0.8),
    "conflict": (-1.0, 0.6),
    "fit": (0.2, 0.2),
    "likeness": (0.6, 0.25),
}
_GROUP_SPREADS = (0.3, 0.4, 0.3)


class Suspicion:
    """A Gaussian process on a few signs of error, which learns how far each holds on this graph.

    The cheap signs choose a bounded number of facts to study: only those get the costly one, how
    much they are like the relation's other facts, and only those are searched.
    """

    _process: Process

    def __init__(
        self,
        task: Task,
        contradicted: FloatArray,
        embedding: Vectors | None,
        settings: ReviewSettings,
        report: Report,
    ) -> None:
        """`contradicted` has the score of the best negative rule against each fact, or 0."""
        rng, facts = np.random.default_rng(settings.seed), task.facts
        fit = embedding.fit(facts) if embedding else np.zeros(len(facts))
        signs = [
            np.ones(len(facts)),
            contradicted,
            _conflicts(task),
            _standardised(fit, facts[:, 1]),
        ]
        dense = np.column_stack([*signs, np.zeros(len(facts))]).astype(np.float32)
        weights, spreads = np.array(list(_SIGNS.values())).T
        order = np.argsort(dense @ weights + 0.02 * rng.standard_normal(len(facts)))
        self._studied = np.sort(order[:_MOST_STUDIED])
        dense[self._studied, -1] = _likeness(task, self._studied, settings.seed, report)

        groups = Groups(facts[self._studied], _GROUP_SPREADS)
        self._features = groups.beside(dense, facts)
        self._means, self._spreads = dense @ weights, np.r_[spreads, groups.spreads]
        self._flip = settings.reviewer_error

    def fresh(self) -> Self:
        """The same with no answers. Only such a copy can learn."""
        other, studied = copy(self), self._studied
        other._process = Process(self._features[studied], self._means[studied], self._spreads)
        return other

    def observe(self, fact: int, true: bool) -> None:
        self._process.observe(self._features[[fact]], self._means[fact], true, self._flip)

    def probabilities(self, facts: list[int] | slice = slice(None)) -> FloatArray:
        return self._process.predict(self._features[facts], self._means[facts]).probabilities()

    def likeliest_error(self, unasked: BoolArray) -> int | None:
        if not (free := unasked[self._studied]).any():
            return None
        return int(self._studied[np.where(free, self._process.latent.probabilities(), 2).argmin()])


def _conflicts(task: Task) -> FloatArray:
    """For a fact that shares its subject, or object, with another of its relation: how nearly
    functional the relation is on that side, from 0 to 1."""
    graph, facts, sides = task.graph, task.facts, []
    single = np.bincount(graph.index.group_link, np.diff(graph.index.group_edges) == 1)
    functional = np.clip((single / np.maximum(graph.source_counts, 1) - 0.8) / 0.2, 0, 1)
    for side in (0, 1):
        links = 2 * facts[:, 1] + side
        sides.append(
            functional[links] * (np.diff(graph.spans(facts[:, 2 * side], links))[:, 0] > 1)
        )
    return np.asarray(np.max(sides, axis=0))


def _standardised(values: FloatArray, relations: IntArray) -> FloatArray:
    value = pl.col("value")
    scaled = ((value - value.mean()) / (value.std(ddof=0) + 1e-9)).over("relation").clip(-5, 2)
    return pl.DataFrame({"value": values, "relation": relations}).select(scaled)["value"].to_numpy()


def _likeness(task: Task, studied: IntArray, seed: int, report: Report) -> FloatArray:
    """Against that of the relation's median fact."""
    graph, facts, likeness = task.graph, task.facts[studied], np.zeros(len(studied))

    def study(relation: int) -> tuple[BoolArray, FloatArray]:
        size = max(_EXAMPLES * graph.relation_sizes[relation] // len(graph.facts), _FEWEST_EXAMPLES)
        model = RelationModel(graph, relation, size, np.random.default_rng([seed, relation]))
        usual, own = np.median(model.likeness(model.examples)), facts[:, 1] == relation
        return own, np.minimum(model.likeness(model.evidence(facts[own])) - usual, 1)

    relations = np.unique(facts[:, 1]).tolist()
    with Workers() as workers, threadpool_limits(1, "blas"):
        for done, (own, values) in enumerate(workers.map(study, relations), start=1):
            likeness[own] = values
            report(done / len(relations), f"{done:,} of {len(relations):,} relations")
    return likeness
