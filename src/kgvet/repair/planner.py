"""Chooses a curation's next round: to learn, to sample for the certificate, or just to confirm."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.model.design import chance_of
from kgvet.repair.plans import Plan, best_plan
from kgvet.validation.ledger import Round

_LEARNING, _CONFIRMING = 6, 8
"""Questions in a round."""

_HOPELESS = 0.97
"""No change with this chance of an error or more is worth a question."""

_OPTIMISM, _HOPE = -0.1, 1.0
"""By so many standard deviations a plan overrates the changes, and a hope does. A plan is a little
wary, since the top of a ranking is where the model's mistakes gather."""

_BEYOND_THE_HOPE = 1.3
"""Learning looks at so many times as many changes as it hopes for."""

_DOUBT, _DOUBT_FADES_AFTER = 0.3, 100
_LAST_TO_LEARN, _WORTH_LEARNING, _WORTH_LEARNING_ON = 0.25, 1.3, 2.5
"""Learning ends at this share of the budget. It takes a hope of so many times the plan: at first,
and after that."""


class Prospects(NamedTuple):
    """For each change: the posterior of its log odds of being right, as in `Scores`."""

    mean: FloatArray
    shared: FloatArray
    own: FloatArray
    sureness: FloatArray
    """The chance that the reviewer can tell."""
    slots: IntArray
    """Each change's slot effect. An answer teaches most about the changes that share it."""


@dataclass(frozen=True, eq=False)
class Planner:
    """The arrays have an entry for each change."""

    prospects: Prospects
    open: BoolArray
    """Whether it is unanswered, and may enter the patch."""
    exposures: FloatArray
    certified: BoolArray
    debt: float
    answers: int
    """How many are left of the `budget`."""
    budget: int
    precision: float

    def without(self, changes: IntArray) -> Planner:
        (still := self.open.copy())[changes] = False
        return replace(self, open=still)

    @property
    def gain(self) -> float:
        """How many of the unanswered changes should be in the patch when the budget is spent."""
        return self._plan[0].gain

    def round(self, rng: np.random.Generator) -> Round | None:
        """It learns at first, and later while the set that it hopes for is far beyond its plan."""
        (plan, ranked), spent = self._plan, 1 - self.answers / max(self.budget, 1)
        if spent < _LAST_TO_LEARN:
            hope, hoped_for = self._planned(self._errors(_HOPE, 0))
            at_first = not plan.size or spent < min(0.25, 0.05 + self.budget / 5000)
            worth = _WORTH_LEARNING if at_first else _WORTH_LEARNING_ON
            if hope.size and hope.gain > worth * plan.gain:
                return self._learning(hoped_for[: int(_BEYOND_THE_HOPE * hope.size)], rng)
        if plan.size:
            return plan.round(
                ranked, self.errors[ranked], self.exposures[ranked], self.answers, rng
            )
        worth_asking = ranked[~self.certified[ranked] & (self.errors[ranked] < _HOPELESS)]
        # While the answers are poor, each may well change what is best to ask next.
        count = _CONFIRMING if self.errors[worth_asking[:1]].sum() < 0.3 else _CONFIRMING // 2
        chosen = worth_asking[: min(count, self.answers)]
        return Round.without_bets(chosen) if len(chosen) else None

    @cached_property
    def errors(self) -> FloatArray:
        """Each change's chance of not being confirmed."""
        return self._errors(_OPTIMISM, 1)

    @cached_property
    def _plan(self) -> tuple[Plan, IntArray]:
        return self._planned(self.errors)

    def _errors(self, optimism: float, doubt: float) -> FloatArray:
        mean, shared, own, sureness, _ = self.prospects
        return 1 - sureness * chance_of(mean + optimism * np.sqrt(shared), doubt * shared + own)

    def _planned(self, errors: FloatArray) -> tuple[Plan, IntArray]:
        """The best plan under these errors, and the open changes in its order."""
        ranked = np.flatnonzero(self.open)
        ranked = ranked[np.argsort(errors[ranked], kind="stable")]
        state = self.exposures[ranked], self.certified[ranked], self.debt
        doubt = _DOUBT / np.sqrt(1 + (self.budget - self.answers) / _DOUBT_FADES_AFTER)
        return best_plan(errors[ranked], *state, self.answers, self.precision, doubt), ranked

    def _learning(self, changes: IntArray, rng: np.random.Generator) -> Round:
        """Questions go to the slots in which most likely changes hang on most doubt."""
        slot = np.unique(self.prospects.slots[changes], return_inverse=True)[1]
        doubt = np.bincount(slot, self.prospects.shared[changes]) / np.bincount(slot)
        worth = np.bincount(slot, (1 - self.errors[changes]) ** 2) * doubt
        asked, chosen = np.zeros(len(worth)), []
        for _ in range(min(_LEARNING, self.answers)):
            asked[best := np.argmax(worth / (1 + asked))] += 1
            own = changes[slot == best]
            weights = self.prospects.shared[own] * self.errors[own] + 1e-12
            chosen.append(int(rng.choice(own, p=weights / weights.sum())))
        return Round.without_bets(np.array(list(dict.fromkeys(chosen))))
