"""COLT's ways to choose a question (its section 4.4)."""

import math

import numpy as np

from kgvet.compute import BoolArray, FloatArray

_DELTA = 0.1


def at_random(unasked: BoolArray, rng: np.random.Generator) -> int:
    return int(rng.choice(np.flatnonzero(unasked)))


def best(worth: FloatArray, unasked: BoolArray, rng: np.random.Generator) -> int:
    """The unasked fact that is worth most, with ties broken at random."""
    return at_random(unasked & (worth == worth[unasked].max()), rng)


def uncertainty(probabilities: FloatArray) -> FloatArray:
    """From 0 to 1. It orders facts as the paper's binary entropy does."""
    return np.asarray(2 * np.minimum(probabilities, 1 - probabilities))


def upper_bound(mean: FloatArray, variance: FloatArray, facts: int, answers: int) -> FloatArray:
    """GP-UCB: μ + √β σ with β = 2 log(facts · t² π² / 6δ). The paper leaves δ open; it is 0.1."""
    beta = 2 * math.log(facts * (answers + 1) ** 2 * math.pi**2 / (6 * _DELTA))
    return np.asarray(mean + np.sqrt(beta * variance))
