"""The facts that stand for the instances of each rule under review."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgvet.compute import FloatArray, IntArray
from kgvet.model.design import Design
from kgvet.model.fact_model import FactModel
from kgvet.model.totals import Sets
from kgvet.rules.sampling import tickets
from kgvet.validation.pool import Member, Pool

MOST_OF_A_RULE, MOST_ROWS = 8192, 1 << 16
_FOR_THE_KNOWN = 0.25


@dataclass(frozen=True, eq=False)
class InstanceSample:
    """Rule k has two *sides*: 2k, its new instances, and 2k + 1, its known ones."""

    positions: IntArray
    """The position of each row's fact in the pool."""
    sides: IntArray
    """The side of each row, in ascending order."""
    sets: Sets

    @classmethod
    def of(
        cls, pool: Pool, members: Sequence[Member], model: FactModel, seed: int
    ) -> InstanceSample:
        """A side that is too large is sampled at even steps along the prior's ranking of it."""
        stored, ranking = model.appraisals(pool.facts[:, 1]), tickets(pool.facts, seed) / 99 - 99
        at = stored.positions(pool.facts)
        ranking[at >= 0] += 99 + stored.log_odds[at[at >= 0]]
        room, samples = min(MOST_ROWS // len(members), MOST_OF_A_RULE), []
        for member in members:
            drawn = member.positions[member.drawn]
            new, known = drawn[~pool.known[drawn]], drawn[pool.known[drawn]]
            of_known = min(len(known), max(int(_FOR_THE_KNOWN * room), room - len(new)))
            for side, size in ((new, min(len(new), room - of_known)), (known, of_known)):
                steps = (np.arange(size) + 0.5) * len(side) / max(size, 1)
                samples.append(side[np.argsort(ranking[side])[steps.astype(int)]])
        positions, sides = np.concatenate(samples), np.arange(len(samples))
        sides = np.repeat(sides, [len(sample) for sample in samples])
        distinct, back = np.unique(positions, return_inverse=True)
        rows = model.appraise(pool.graph, pool.facts[distinct])
        design = Design.of(rows, pool.listing[distinct] if pool.listed else None)[back]
        return cls(positions, sides, Sets(design, sides, len(samples)))

    def roughness(self, true: FloatArray, count: int) -> FloatArray:
        """For each side, the variance of its sample's mean of `true`, by neighbours' steps."""
        steps = np.diff(true) ** 2 * (np.diff(self.sides) == 0)
        rows = np.bincount(self.sides, minlength=count)
        return np.asarray(np.bincount(self.sides[1:], steps, count) / (2 * rows**2 + 1e-9))
