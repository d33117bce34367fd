"""The prior probability of each known fact and of each candidate, worked out once for a graph."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from kgvet.arrays import find_rows
from kgvet.compute import BoolArray, FloatArray, IntArray, Workers
from kgvet.graph.graph import Graph
from kgvet.model.evidence import Evidence, RelationRules
from kgvet.model.prior import Network, frozen_prior
from kgvet.model.study import Examples, Study
from kgvet.model.trait_rules import traits_of
from kgvet.progress import Report

_MOST_STUDIED, _FEWEST_A_RELATION = 1_500_000, 5_000
"""Of a larger graph, a uniform sample of each relation's facts is studied."""

_WITHOUT_A_RULE = -4.0
"""The highest log odds of a new fact that no rule yields."""


@dataclass(frozen=True, eq=False)
class Appraisals:
    """Each array has a row for each fact."""

    facts: IntArray
    known: BoolArray
    log_odds: FloatArray
    """Of being true, before any verdict."""
    profiles: FloatArray
    """A hidden layer of the prior. Facts with like profiles are right or wrong for like causes."""
    reasons: IntArray
    """As in `Evidence`."""
    empty: BoolArray
    """Whether the fact's slot has no other value."""

    def __len__(self) -> int:
        return len(self.facts)

    def __getitem__(self, rows: IntArray | BoolArray) -> Self:
        return type(self)(*(array[rows] for array in self.arrays().values()))

    def arrays(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def joined(cls, parts: "list[Appraisals]") -> Self:
        columns = zip(*(part.arrays().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def positions(self, facts: IntArray) -> IntArray:
        """Where each fact stands, or -1. The rows must be in the order of the graph's facts."""
        return find_rows(self._keys, facts[:, [1, 0, 2]])

    @cached_property
    def _keys(self) -> IntArray:
        return np.ascontiguousarray(self.facts[:, [1, 0, 2]], np.int32)


class Appraiser:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._traits = graph, traits_of(graph)

    def everything(self, report: Report) -> Appraisals:
        """The studied facts and the candidates, sorted by relation, subject and object."""

        def of_relation(relation: int) -> Appraisals:
            rules, examples, study = self._studied(relation)
            both = Appraisals.joined(
                [_appraised(rules, study, each, at) for at, each in enumerate(examples[:2])]
            )
            return both[np.argsort(both.facts[:, 0].astype(np.int64) << 32 | both.facts[:, 2])]

        sizes, done = self._graph.relation_sizes, 0
        parts, order = {}, np.argsort(-sizes, kind="stable").tolist()
        # The products are small, and BLAS threads would only fight the workers for the cores.
        with Workers() as workers, threadpool_limits(1, "blas"):
            for relation, part in zip(order, workers.map(of_relation, order), strict=True):
                parts[relation], done = part, done + sizes[relation]
                report(done / sizes.sum(), f"{len(parts):,} of {len(sizes):,} relations")
        return Appraisals.joined([parts[relation] for relation in sorted(parts)])

    def of(self, facts: IntArray) -> Appraisals:
        """Any further facts, in their order. It costs a study of each of their relations."""
        parts, relations = [], facts[:, 1]
        with threadpool_limits(1, "blas"):
            for relation in np.unique(relations).tolist():
                rules, _, study = self._studied(relation)
                evidence = rules.evidence(rules.pairs(facts[relations == relation]))
                parts.append(_appraised(rules, study, evidence, None))
        return Appraisals.joined(parts)[np.argsort(np.argsort(relations, kind="stable"))]

    def _studied(self, relation: int) -> tuple[RelationRules, Examples, Study]:
        graph = self._graph
        fewest = _FEWEST_A_RELATION / max(graph.relation_sizes[relation], 1)
        share = min(max(_MOST_STUDIED / len(graph.facts), fewest), 1.0)
        examples = Examples.of(rules := RelationRules(graph, self._traits, relation, share))
        return rules, examples, Study(examples, share, frozen_prior().likeness)


def _appraised(
    rules: RelationRules, study: Study, evidence: Evidence, examples: int | None
) -> Appraisals:
    networks, context = frozen_prior().truth, study.context(evidence, examples)
    hidden = [network.hidden(context) for network in networks]
    if_new, if_known = np.mean(list(map(Network.outputs, networks, hidden)), axis=0).T
    if examples is None:  # The networks have seen too few facts of which no rule speaks at all.
        if_new = np.where(evidence.confidence > 0, if_new, np.minimum(if_new, _WITHOUT_A_RULE))
    log_odds = np.where(evidence.known, if_known, if_new)
    facts, profiles = rules.facts(evidence.pairs), hidden[0].astype(np.float16)
    empty = evidence.values[:, 0] == 0
    return Appraisals(facts, evidence.known, log_odds, profiles, evidence.reasons, empty)
