"""Standardising, and ridge logistic regression from a given starting score."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from kgvet.compute import BoolArray, FloatArray

_STEPS, _LONGEST_STEP, _SETTLED = 8, 6.0, 0.1


@dataclass(frozen=True, eq=False)
class Scaler:
    centre: FloatArray
    spread: FloatArray

    @classmethod
    def of(cls, features: FloatArray) -> "Scaler":
        """A feature that hardly varies is not blown up."""
        if not len(features):
            return cls(np.zeros(features.shape[1]), np.ones(features.shape[1]))
        return cls(features.mean(axis=0), np.maximum(features.std(axis=0), 0.25))

    def __call__(self, features: FloatArray) -> FloatArray:
        return np.clip((features - self.centre) / self.spread, -6, 6)


@dataclass(frozen=True, eq=False)
class Logistic:
    scale: Scaler
    weights: FloatArray
    """The intercept comes first."""

    @classmethod
    def fit(
        cls, features: FloatArray, labels: BoolArray, ridge: float, start: FloatArray | float = 0.0
    ) -> "Logistic":
        """Learns what to add to the log odds `start`, by damped Newton steps."""
        scale = Scaler.of(features)
        design = np.column_stack([np.ones(len(features)), scale(features)])
        penalty = np.r_[0.1, np.full(features.shape[1], ridge)]
        weights = np.zeros(len(penalty))
        for _ in range(_STEPS):
            chance = expit(start + design @ weights)
            curvature = (design.T * (chance * (1 - chance))) @ design + np.diag(penalty)
            step = np.linalg.solve(curvature, design.T @ (labels - chance) - penalty * weights)
            moved = np.abs(design @ step).max(initial=0)
            weights += step / max(1, moved / _LONGEST_STEP)
            if moved < _SETTLED:
                break
        return cls(scale, weights)

    def __call__(self, features: FloatArray) -> FloatArray:
        return np.asarray(self.weights[0] + self.scale(features) @ self.weights[1:])
