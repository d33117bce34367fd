"""Collects the new facts that rules propose, each once, with its best rule's confidence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgvet.compute import FloatArray, IntArray, inline

LEAST_CONFIDENCE = 0.1


class Proposals(NamedTuple):
    """Filled for one *anchor* entity at a time."""

    best: FloatArray
    """For each entity, the confidence with which it is proposed for the anchor, or 0."""
    pairs: IntArray
    """Rows of an anchor and an entity."""
    confidences: FloatArray
    sizes: IntArray
    """How many rows are filled, and how many of those belong to earlier anchors."""


def proposed(
    entities: int, most: int, fill: Callable[[Proposals, float], None]
) -> tuple[IntArray, FloatArray]:
    """What `fill` proposes at the lowest confidence that gives fewer than `most` pairs."""
    least, best = LEAST_CONFIDENCE, np.zeros(entities, np.float32)
    while True:
        rows = np.empty((most, 2), np.int32), np.empty(most, np.float32)
        fill(found := Proposals(best, *rows, np.zeros(2, np.int64)), least)
        if (size := found.sizes[0]) < most or least > 0.9:
            return found.pairs[:size], found.confidences[:size]
        least = (least + 0.05) * 1.3


@inline
def is_full(proposals: Proposals) -> bool:
    return bool(proposals.sizes[0] == len(proposals.pairs))


@inline
def propose(proposals: Proposals, anchor: int, entity: int, confidence: float) -> None:
    if proposals.best[entity] == 0:
        if is_full(proposals):
            return
        row = proposals.pairs[proposals.sizes[0]]
        row[0], row[1] = anchor, entity
        proposals.sizes[0] += 1
    proposals.best[entity] = max(proposals.best[entity], confidence)


@inline
def close_anchor(proposals: Proposals) -> None:
    for at in range(proposals.sizes[1], proposals.sizes[0]):
        entity = proposals.pairs[at, 1]
        proposals.confidences[at], proposals.best[entity] = proposals.best[entity], 0
    proposals.sizes[1] = proposals.sizes[0]
