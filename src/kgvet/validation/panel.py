"""The facts that stand for the instances of each rule under review."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgvet.compute import FloatArray, IntArray
from kgvet.model.design import Design
from kgvet.model.fact_model import FactModel
from kgvet.model.totals import Sets
from kgvet.rules.sampling import tickets
from kgvet.validation.task import Member, Task

MOST_OF_A_RULE, MOST_ROWS = 8192, 1 << 16
_FOR_THE_KNOWN = 0.25


@dataclass(frozen=True, eq=False)
class Panel:
    """Rule k has two *sides*: 2k, its new instances, and 2k + 1, its known ones."""

    positions: IntArray
    """Of each row's fact, among the task's."""
    sides: IntArray
    """That of each row, ascending."""
    sets: Sets

    @classmethod
    def of(cls, task: Task, members: Sequence[Member], model: FactModel, seed: int) -> Panel:
        """A side that is too large is sampled at even steps along the prior's ranking of it."""
        stored, ranking = model.appraisals(task.facts[:, 1]), tickets(task.facts, seed) / 99 - 99
        at = stored.positions(task.facts)
        ranking[at >= 0] += 99 + stored.log_odds[at[at >= 0]]
        room, samples = min(MOST_ROWS // len(members), MOST_OF_A_RULE), []
        for member in members:
            drawn = member.positions[member.drawn]
            new, known = drawn[~task.known[drawn]], drawn[task.known[drawn]]
            of_known = min(len(known), max(int(_FOR_THE_KNOWN * room), room - len(new)))
            for side, size in ((new, min(len(new), room - of_known)), (known, of_known)):
                steps = (np.arange(size) + 0.5) * len(side) / max(size, 1)
                samples.append(side[np.argsort(ranking[side])[steps.astype(int)]])
        positions, sides = np.concatenate(samples), np.arange(len(samples))
        sides = np.repeat(sides, [len(sample) for sample in samples])
        distinct, back = np.unique(positions, return_inverse=True)
        rows = model.appraise(task.graph, task.facts[distinct])
        design = Design.of(rows, task.listing[distinct] if task.listed else None)[back]
        return cls(positions, sides, Sets(design, sides, len(samples)))

    def roughness(self, true: FloatArray, count: int) -> FloatArray:
        """For each side, the variance of its sample's mean of `true`, by neighbours' steps."""
        steps = np.diff(true) ** 2 * (np.diff(self.sides) == 0)
        rows = np.bincount(self.sides, minlength=count)
        return np.asarray(np.bincount(self.sides[1:], steps, count) / (2 * rows**2 + 1e-9))
