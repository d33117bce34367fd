"""A Gaussian process over finite features, with a probit likelihood, in weight space."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from kgvet.compute import FloatArray, IntArray


def normal_draws(count: int) -> FloatArray:
    """Three independent standard normal variables, each as so many of its quantiles."""
    quantiles = np.tile(ndtri(np.arange(0.5, count) / count), (3, 1))
    return np.random.default_rng(0).permuted(quantiles, axis=1)


@dataclass(frozen=True, eq=False)
class Features:
    """A matrix of shape (facts, weights): dense columns, then columns that are mostly zero."""

    dense: FloatArray
    groups: IntArray
    """For each fact, the further columns in which it has a 1."""
    width: int

    def __getitem__(self, facts: IntArray | list[int] | slice) -> "Features":
        return Features(self.dense[facts], self.groups[facts], self.width)

    def times(self, weights: FloatArray) -> FloatArray:
        product = self.dense @ weights[: self.dense.shape[1]].astype(self.dense.dtype)
        return np.asarray(product + sum(weights[column] for column in self.groups.T))

    def summed(self, each: FloatArray) -> FloatArray:
        """The rows, each times its number in `each`, added up."""
        total = np.zeros(self.width)
        for column in self.groups.T:
            total += np.bincount(column, each, self.width)
        total[: self.dense.shape[1]] = each.astype(self.dense.dtype) @ self.dense
        return total

    def squared(self) -> "Features":
        return Features(self.dense**2, self.groups, self.width)


@dataclass(frozen=True, eq=False)
class Latent:
    """What is believed of each fact's score. The fact is true with probability Φ(score)."""

    mean: FloatArray
    variance: FloatArray

    def probabilities(self) -> FloatArray:
        return np.asarray(ndtr(self.mean / np.sqrt(1 + self.variance)))

    def slopes(self) -> FloatArray:
        """How fast each probability grows with its mean."""
        spread = 1 + self.variance
        return np.asarray(np.exp(-0.5 * self.mean**2 / spread) / np.sqrt(2 * math.pi * spread))


def probit_update(
    mean: float, variance: float, true: bool, flip: float
) -> tuple[float, float, float]:
    """For an answer on a score with this mean and variance: the log of its probability, and by how
    much each unit of covariance with the score shifts a mean and shrinks a covariance."""
    spread, sign = math.sqrt(1 + variance), 1 if true else -1
    z = sign * mean / spread
    log_chance = float(log_ndtr(z)) + math.log(1 - 2 * flip)
    if flip:
        log_chance = float(np.logaddexp(log_chance, math.log(flip)))
    pull = (1 - 2 * flip) * math.exp(-z * z / 2 - log_chance) / math.sqrt(2 * math.pi)
    return log_chance, sign * pull / spread, pull * (z + pull) / spread**2


def chance_right(foreseen: float, flip: float) -> float:
    """By Bayes' rule, from P(answer) = flip + (1 - 2 flip) P(the answer is right)."""
    return (1 - flip) * (foreseen - flip) / ((1 - 2 * flip) * foreseen) if flip else 1.0


class Process:
    """score = prior mean + features · weights, with independent normal priors on the weights.

    An answer is one step of expectation propagation (Rasmussen and Williams, 2006, section 3.6),
    which is a rank-one update: nothing is retrained.
    """

    def __init__(self, features: Features, mean: FloatArray, spreads: FloatArray) -> None:
        self._features = features
        self.weights, self.covariance = np.zeros(features.width), np.diag(spreads**2)
        self.latent = Latent(mean, features.squared().times(spreads**2))
        """For the facts that the process was given."""

    def observe(self, fact: Features, mean: float, true: bool, flip: float) -> float:
        """Learn an answer on one fact, which is wrong with probability `flip`.

        Returns the log of the probability that the process gave that answer.
        """
        row = fact.summed(np.ones(1))
        direction = self.covariance @ row
        score, of_score = mean + float(row @ self.weights), float(row @ direction)
        log_chance, shift, shrink = probit_update(score, of_score, true, flip)
        self.weights += shift * direction
        self.covariance -= np.outer(shrink * direction, direction)
        moved = self._features.times(direction)
        variance = np.maximum(self.latent.variance - shrink * moved**2, 0)
        self.latent = Latent(self.latent.mean + shift * moved, variance)
        return log_chance

    def predict(self, features: Features, mean: FloatArray) -> Latent:
        """For other facts. The cost is linear in their number."""
        dense, size = features.dense, features.dense.shape[1]
        variance = ((dense @ self.covariance[:size, :size]) * dense).sum(axis=1)
        for column in features.groups.T:
            variance += 2 * (self.covariance[column, :size] * dense).sum(axis=1)
            variance += self.covariance[column[:, None], features.groups].sum(axis=1)
        return Latent(mean + features.times(self.weights), np.maximum(variance, 0))

    def covariances_with_sum(self, each: FloatArray) -> tuple[FloatArray, float]:
        """How each fact's score varies with Σ each · score; and the variance of that sum."""
        total = self._features.summed(each)
        direction = self.covariance @ total
        return self._features.times(direction), max(float(total @ direction), 0.0)
