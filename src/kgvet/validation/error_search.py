"""Chooses an audit's questions."""

from collections.abc import Sequence

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.model.design import Design
from kgvet.rules.sampling import tickets
from kgvet.validation.accuracy import Accuracy
from kgvet.validation.belief import Belief
from kgvet.validation.pool import Pool

_SUSPECTS, _OTHERS = 10_000, 20_000
"""Of a larger graph, the draws keep to the facts that the prior trusts least and a uniform sample
of the others."""

_FOR_THE_BEST, _EVEN = 0.53, 0.5
"""The share of the questions that go to the most promising fact; and that of a draw's chances which
is spread evenly. The rest goes by each fact's chance of error."""

_CURIOSITY = 1.3
"""A fact's promise is its log odds of error plus so many standard deviations, since an error among
facts of which little is known leads to more."""

_WORTH_ASKING, _DRAW_EVERY = 0.4, 4
"""A constraint's violations go first while this share of them proves wrong, but for some draws."""


class Search(Accuracy):
    """Follows up on the errors found, and draws facts with chances that grow with their doubt."""

    def __init__(
        self, pool: Pool, violations: Sequence[IntArray], belief: Belief, seed: int
    ) -> None:
        """`violations` has the positions of the facts that break each accepted constraint."""
        super().__init__(pool, lambda: belief)
        self._violations = violations
        self.drawn: dict[int, float | None] = {}
        """The weight of each fact that was chosen, or None if it was not by chance."""
        self._candidates, self._counts = _candidates(pool, belief, seed)
        self._design = Design.of(belief.model.appraise(pool.graph, pool.facts[self._candidates]))

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        """Draws take turns with the most promising facts in a fixed pattern, and come first."""
        turn, free = len(self._truths), unasked[self._candidates]
        wrong, promise = self._doubts()
        position = self._violation(unasked, promise) if turn % _DRAW_EVERY else None
        takes_best = turn > 0 and (turn + 1) * _FOR_THE_BEST % 1 < _FOR_THE_BEST
        if position is None and (takes_best or not free.any()):
            position = self._best(unasked, promise)
        if position is not None:
            self.drawn[position] = None
            return position
        counts = self._counts * free
        aimed = counts * wrong
        chances = _EVEN * counts / counts.sum() + (1 - _EVEN) * aimed / aimed.sum()
        at = rng.choice(len(chances), p=chances)
        self.drawn[int(self._candidates[at])] = float(counts[at] / counts.sum() / chances[at])
        return int(self._candidates[at])

    def likeliest_error(self, among: BoolArray) -> int:
        """A question that is no draw."""
        position = self._violation(among, promise := self._doubts()[1])
        position = self._best(among, promise) if position is None else position
        self.drawn[position] = None
        return position

    def _best(self, among: BoolArray, promise: FloatArray) -> int:
        free = among[self._candidates]
        return int(
            self._candidates[np.where(free, promise, -np.inf).argmax()]
            if free.any()
            else among.argmax()
        )

    def _doubts(self) -> tuple[FloatArray, FloatArray]:
        """For each candidate, its chance of being wrong, and its promise."""
        scores = self.belief().heard().posterior.scores(self._design)
        wrong = (1 - scores.probabilities().astype(np.float64)).clip(1e-6)
        return wrong, _CURIOSITY * np.sqrt(scores.shared + scores.own) - scores.mean

    def _violation(self, unasked: BoolArray, promise: FloatArray) -> int | None:
        """The most promising one, of the constraint whose violations prove wrong most often."""
        answered, erred = np.array([*self._truths], int), ~np.array([*self._truths.values()], bool)
        best, most = None, _WORTH_ASKING
        for positions in self._violations:
            own = np.isin(answered, positions)
            share = (erred[own].sum() + 1.5) / (own.sum() + 2) + (not own.any())
            if share > most and unasked[positions].any():
                best, most = positions[unasked[positions]], share
        if best is None:
            return None
        at = np.searchsorted(self._candidates[:-1], best)
        return int(best[np.where(self._candidates[at] == best, promise[at], -np.inf).argmax()])


def _candidates(pool: Pool, belief: Belief, seed: int) -> tuple[IntArray, FloatArray]:
    """The positions of the facts to draw from, ascending, and how many facts each stands for."""
    counts: FloatArray = np.ones(len(pool.facts))
    if len(counts) > _SUSPECTS + _OTHERS:
        rows = belief.model.appraisals(pool.facts[:, 1])
        studied = np.flatnonzero((at := rows.positions(pool.facts)) >= 0)
        suspects = studied[np.argsort(rows.log_odds[at[studied]], kind="stable")[:_SUSPECTS]]
        share = _OTHERS / (len(counts) - len(suspects))
        counts = np.where(tickets(pool.facts, seed) < share, 1 / share, 0)
        counts[suspects] = 1
    return (candidates := np.flatnonzero(counts)), counts[candidates]
