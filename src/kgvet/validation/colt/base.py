"""What COLT's methods share: their inputs, their estimate and their strategies."""

from abc import ABC, abstractmethod

import numpy as np

from kgvet.compute import BoolArray, FloatArray
from kgvet.settings import ReviewSettings
from kgvet.validation import strategies
from kgvet.validation.validator import Estimate, Validator


class Classifier(Validator, ABC):
    """Trains when it is next asked, so stored answers cost one training."""

    def __init__(self, vectors: FloatArray, settings: ReviewSettings) -> None:
        self.vectors, self.settings = vectors, settings
        self.reset()

    @abstractmethod
    def learn(self) -> FloatArray:
        """P(true) for each fact, given `self.answers`, of which there is at least one."""

    def reset(self) -> None:
        self.answers: dict[int, bool] = {}
        self._probabilities: FloatArray | None = np.full(len(self.vectors), 0.5)

    def observe(self, fact: int, true: bool) -> None:
        self.answers[fact] = true
        self._probabilities = None

    def probabilities(self) -> FloatArray:
        if self._probabilities is None:
            self._probabilities = self.learn().astype(np.float64)
            self._probabilities[list(self.answers)] = list(self.answers.values())
        return self._probabilities

    def estimate(self) -> Estimate:
        share = (self.probabilities() >= 0.5).mean() if self.answers else 0.5
        return Estimate(float(share), None, None)

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        if self.settings.strategy == "random":
            return strategies.at_random(unasked, rng)
        return strategies.best(self.worth(unasked), unasked, rng)

    def worth(self, unasked: BoolArray) -> FloatArray:
        """How much each question is worth under the strategy."""
        return strategies.uncertainty(self.probabilities())
