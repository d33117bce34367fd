"""The facts that stand for each rule of a set, laid out in blocks of one size."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from kgvet.compute import BoolArray, FloatArray, IntArray, Workers
from kgvet.embedding.vectors import Vectors
from kgvet.progress import Report
from kgvet.rules.sampling import tickets
from kgvet.validation.evidence.odds import MOST_EXAMPLES
from kgvet.validation.evidence.prior import SAMPLE, Prior, Rows
from kgvet.validation.evidence.relation import RelationModel
from kgvet.validation.rule_set import RuleSet

_ROWS = 1 << 16
_EXAMPLES, _FEWEST_EXAMPLES = 60_000, 300
"""Known facts to learn from: of all head relations, and at least of each."""

_NEAR_DUPLICATE = 0.8


@dataclass(frozen=True, eq=False)
class Panel:
    """Arrays have the shape (rules, rows, ...). A rule with fewer facts is padded."""

    priors: list[Prior]
    positions: IntArray
    """Among the facts of the set; -1 for padding."""
    features: FloatArray
    means: FloatArray
    sides: FloatArray
    """Two last columns: 1 if the row is a new fact, and 1 if it is a known one."""

    @classmethod
    def of(cls, task: RuleSet, embedding: Vectors | None, seed: int, report: Report) -> "Panel":
        """Rules that overlap take the same facts, so that one answer teaches them all."""
        members, ticket = list(task.members.values()), tickets(task.facts, seed)
        size = min(_ROWS // len(members), SAMPLE, max(len(m.positions) for m in members))
        samples = []
        for member in members:
            drawn = np.flatnonzero(member.drawn)
            samples.append(np.sort(drawn[np.argsort(ticket[member.positions[drawn]])[:size]]))
        heads = np.array([member.task.facts[0, 1] for member in members])
        examples = int(np.clip(_EXAMPLES // len(set(heads)), _FEWEST_EXAMPLES, MOST_EXAMPLES))

        def of_head(head: int) -> dict[int, Prior]:
            rng, own = np.random.default_rng([seed, head]), np.flatnonzero(heads == head).tolist()
            models = {head: RelationModel(task.graph, head, examples, rng)}
            return {at: Prior(members[at].task, embedding, samples[at], rng, models) for at in own}

        found: dict[int, Prior] = {}
        # The regressions are small, and BLAS threads would only fight the workers for the cores.
        with Workers() as workers, threadpool_limits(1, "blas"):
            for more in workers.map(of_head, np.unique(heads).tolist()):
                found |= more
                report(len(found) / len(members), f"{len(found):,} of {len(members):,} rules")

        priors, shape = [found[at] for at in range(len(members))], (len(members), size)
        features = np.zeros((*shape, priors[0].of_sample.features.dense.shape[1]), np.float32)
        panel = cls(priors, np.full(shape, -1), features, np.zeros(shape), np.zeros((*shape, 2)))
        for at, (member, prior, sample) in enumerate(zip(members, priors, samples, strict=True)):
            own, known = (at, slice(len(sample))), prior.of_sample.known
            panel.positions[own] = member.positions[sample]
            panel.features[own], panel.means[own] = described(prior, prior.of_sample)
            panel.sides[own] = np.column_stack([~known, known])
        return panel

    def groups(self, negative: BoolArray) -> IntArray:
        """For each rule, the first one that it nearly duplicates, or itself."""
        rules, rows = np.nonzero(self.positions >= 0)
        holds = csr_array((np.ones(len(rules)), (rules, self.positions[rules, rows])))
        both = (holds @ holds.T).toarray()
        either = both.diagonal() + both.diagonal()[:, None] - both
        alike = (both >= _NEAR_DUPLICATE * either) & (negative == negative[:, None])
        groups = np.full(len(both), -1)
        for rule in range(len(groups)):
            if groups[rule] < 0:
                groups[alike[rule] & (groups < 0)] = rule
        return groups


def described(prior: Prior, rows: Rows) -> tuple[FloatArray, FloatArray]:
    """The features and prior means of some of a rule's facts, as a `Hierarchy` takes them."""
    return rows.features.dense, prior.means(prior.hypotheses[0], rows)
