"""Many rules' Gaussian processes, tied together by the weights that they share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgvet.compute import FloatArray, IntArray
from kgvet.validation.evidence.process import probit_update


@dataclass(frozen=True, eq=False)
class Spreads:
    """Prior standard deviations of a rule's weights, split by who shares them."""

    graph: FloatArray
    relation: FloatArray
    """Of the first few weights only."""
    rule: FloatArray


class _Block(NamedTuple):
    """One rule's weights, given the shared ones g: a normal about `offset + loading @ g`."""

    offset: FloatArray
    loading: FloatArray
    covariance: FloatArray


class Hierarchy:
    """A rule's weights are the sum of the graph's, its head relation's, and its own.

    Given the shared weights, the rules are independent. So the posterior is kept as a normal on
    the shared weights, and a block for each rule that has answers. Learning an answer then costs
    the same however many rules there are.
    """

    def __init__(self, relations: IntArray, spreads: Spreads) -> None:
        """`relations` numbers each rule's head relation, from 0."""
        rules, width, few = len(relations), len(spreads.rule), len(spreads.relation)
        shared = np.r_[spreads.graph, np.tile(spreads.relation, relations.max() + 1)]
        self._mean, self._covariance = np.zeros(len(shared)), np.diag(shared**2)
        own = width + few * relations[:, None] + np.arange(few)
        self._places = np.hstack([np.tile(np.arange(width), (rules, 1)), own])
        """The shared weights that each rule depends on."""
        self._relations, self._own_variances = relations, spreads.rule**2
        self._sums = np.hstack([np.eye(width), np.eye(width, few)])
        """The loading of a rule that has no answers."""
        self._blocks: dict[int, _Block] = {}

    def observe(
        self, rule: int, features: FloatArray, mean: float, true: bool, flip: float, *, echo: bool
    ) -> float:
        """Learn an answer on one of a rule's facts, and return the log of its probability.

        An `echo` was already heard under another rule, so it teaches only this rule's own weights.
        """
        if rule not in self._blocks:
            own = np.diag(self._own_variances)
            self._blocks[rule] = _Block(np.zeros(len(own)), self._sums.copy(), own)
        offset, loading, covariance = self._blocks[rule]
        places, loads = self._places[rule], features @ loading
        shared, own = self._covariance[:, places] @ loads, covariance @ features
        from_shared, of_shared = float(loads @ self._mean[places]), float(loads @ shared[places])
        score, variance = mean + features @ offset + from_shared, of_shared + features @ own
        log_chance, shift, shrink = probit_update(float(score), float(variance), true, flip)
        if not echo:
            self._mean += shift * shared
            self._covariance -= np.outer(shrink * shared, shared)
        gain = own / (1 - shrink * of_shared)
        offset += (shift + shrink * from_shared) * gain
        loading -= np.outer(shrink * gain, loads)
        covariance -= np.outer(shrink * gain, own)
        return log_chance

    def weights(self) -> tuple[FloatArray, FloatArray]:
        """Each rule's mean (rules, width) and covariance (rules, width, width), as float32."""
        places = self._places[np.unique(self._relations, return_index=True)[1]]
        mean, shared = self._mean[places], self._covariance[places[:, :, None], places[:, None, :]]
        # The rules of one relation are all alike until they have answers.
        usual = np.diag(self._own_variances) + self._sums @ shared @ self._sums.T
        means = (mean @ self._sums.T).astype(np.float32)[self._relations]
        covariances = usual.astype(np.float32)[self._relations]
        for rule, (offset, loading, own) in self._blocks.items():
            means[rule] = offset + loading @ mean[self._relations[rule]]
            covariances[rule] = own + loading @ shared[self._relations[rule]] @ loading.T
        return means, covariances

    def across(self, each: FloatArray, rules: IntArray, features: FloatArray) -> FloatArray:
        """The covariance, through the shared weights alone, of each rule's `each · weights` with
        the scores of some facts, given by their rules and features. Shape (rules, facts)."""
        of_facts = self._covariance @ self._loads(rules, features).T
        return np.asarray(self._loads(np.arange(len(each)), each) @ of_facts)

    def _loads(self, rules: IntArray, features: FloatArray) -> FloatArray:
        """How much of each shared weight goes into these rules' `features · weights`."""
        loads, own = np.zeros((len(rules), len(self._mean))), features @ self._sums
        for at, rule in enumerate(rules.tolist()):
            if rule in self._blocks:
                own[at] = features[at] @ self._blocks[rule].loading
        np.put_along_axis(loads, self._places[rules], own, axis=1)
        return loads
