"""Ridge logistic regression from a given starting score."""

import numpy as np

from kgvet.arrays import expit
from kgvet.compute import BoolArray, FloatArray

_STEPS, _LONGEST_STEP, _SETTLED, _LEAST_SPREAD = 8, 6.0, 0.3, 0.25


def logistic_weights(
    features: FloatArray, labels: BoolArray, ridge: float, start: FloatArray | float = 0.0
) -> FloatArray:
    """What to add to the log odds `start`: an intercept, then a weight for each feature.

    The `ridge` holds for standardised features, though one that hardly varies is not blown up.
    """
    if not len(features):
        return np.zeros(1 + features.shape[1], np.float32)
    centre, spread = features.mean(axis=0), np.maximum(features.std(axis=0), _LEAST_SPREAD)
    design = np.insert((features - centre) / spread, 0, 1, axis=1)
    penalty = np.r_[0.1, np.full(features.shape[1], ridge)]
    weights = np.zeros(len(penalty), design.dtype)
    for _ in range(_STEPS):
        chance = expit(start + design @ weights).astype(design.dtype)
        weighted = design * np.sqrt(chance * (1 - chance))[:, None]
        gradient = (labels - chance) @ design - penalty * weights
        step = np.linalg.solve(weighted.T @ weighted + np.diag(penalty), gradient)
        moved = np.abs(design @ step.astype(design.dtype)).max()
        weights += step / max(1, moved / _LONGEST_STEP)
        if moved < _SETTLED:
            break
    slopes = weights[1:] / spread
    return np.insert(slopes, 0, weights[0] - slopes @ centre)
