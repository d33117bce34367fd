"""Many rules' Gaussian processes, tied together by the weights that they share."""

from dataclasses import dataclass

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


class Hierarchy:
    """A rule's weights are the sum of the graph's, its head relation's, and its own.

    Given the shared weights, the rules are independent. So the posterior is kept as a normal on
    the shared weights g, and for each rule a normal with the mean `offset + loading @ g`. An answer
    then costs the same however many rules there are.
    """

    def __init__(self, relations: IntArray, spreads: Spreads) -> None:
        """`relations` numbers each rule's head relation, from 0."""
        rules, width, few = len(relations), len(spreads.rule), len(spreads.relation)
        shared = np.r_[spreads.graph, np.tile(spreads.relation, relations.max() + 1)]
        self._mean, self._covariance = np.zeros(len(shared)), np.diag(shared**2)
        own = width + few * relations[:, None] + np.arange(few)
        self._places = np.hstack([np.tile(np.arange(width), (rules, 1)), own])
        """The shared weights that each rule depends on."""
        self._offset = np.zeros((rules, width))
        self._loading = np.tile(np.hstack([np.eye(width), np.eye(width, few)]), (rules, 1, 1))
        self._own = np.tile(np.diag(spreads.rule**2), (rules, 1, 1))

    def observe(
        self, rule: int, features: FloatArray, mean: float, true: bool, flip: float, *, echo: bool
    ) -> float:
        """Learn an answer on one of a rule's facts, and return the log of its probability.

        An `echo` was already heard under another rule, so it teaches only this rule's own weights.
        """
        places, loads = self._places[rule], features @ self._loading[rule]
        shared, own = self._covariance[:, places] @ loads, self._own[rule] @ features
        from_shared, of_shared = loads @ self._mean[places], loads @ shared[places]
        score = mean + features @ self._offset[rule] + from_shared
        log_chance, shift, shrink = probit_update(score, of_shared + features @ own, true, flip)
        if not echo:
            self._mean += shift * shared
            self._covariance -= np.outer(shrink * shared, shared)
        gain = own / (1 - shrink * of_shared)
        self._offset[rule] += (shift + shrink * from_shared) * gain
        self._loading[rule] -= np.outer(shrink * gain, loads)
        self._own[rule] -= np.outer(shrink * gain, own)
        return log_chance

    def weights(self) -> tuple[FloatArray, FloatArray]:
        """Each rule's mean (rules, width) and covariance (rules, width, width)."""
        shared = self._covariance[self._places[:, :, None], self._places[:, None, :]]
        means = self._offset + np.einsum("rwp,rp->rw", self._loading, self._mean[self._places])
        return means, self._own + self._loading @ shared @ self._loading.mT

    def across(self, each: FloatArray, rules: IntArray, features: FloatArray) -> FloatArray:
        """The covariance, through the shared weights alone, of each rule's `each · weights` with
        the scores of some facts, given by their rules and features. Shape (rules, facts)."""
        return np.asarray(
            self._spread(np.arange(len(each)), each)
            @ (self._covariance @ self._spread(rules, features).T)
        )

    def _spread(self, rules: IntArray, features: FloatArray) -> FloatArray:
        """How much of each shared weight goes into these rules' `features · weights`."""
        loads = np.zeros((len(rules), len(self._mean)))
        own = np.einsum("rw,rwp->rp", features, self._loading[rules])
        np.put_along_axis(loads, self._places[rules], own, axis=1)
        return loads
