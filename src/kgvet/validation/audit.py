"""An audit: finds the graph's errors, and estimates how many there are without bias."""

import math
from collections.abc import Callable, Collection
from dataclasses import astuple
from itertools import chain

import numpy as np
from scipy.special import betaincinv

from kgvet.compute import BoolArray
from kgvet.graph.fact import Triple
from kgvet.model.design import Design
from kgvet.validation import strategies
from kgvet.validation.belief import Belief
from kgvet.validation.review import Question, Review
from kgvet.validation.task import Task
from kgvet.validation.validator import Believing, Estimate, Validator
from kgvet.validation.verdicts import Answer, current, settled, standing

_SEARCHED = 50_000
"""The search for errors covers so many of the facts that the prior trusts least."""


class Audit(Review):
    """A review of the graph's own facts. Its estimate is the same for every reviewer."""

    def ask(self, avoid: Collection[Triple] = ()) -> Question | None:
        """First come the facts that only other reviewers were unsure of."""
        self._catch_up()
        doubted = (at for at, verdict in self._verdicts.items() if verdict is None)
        for position in doubted:
            said = current(self._lines[position])
            if all(answer.verdict is None and answer.reviewer != self._reviewer for answer in said):
                question = self._question_about(position)
                if question.fact not in avoid:
                    return question
        return super().ask(avoid)

    def _settle(self, answers: list[Answer]) -> dict[Triple, bool | None]:
        """Anyone's doubt lets the draws go on past the fact."""
        return settled(answers)

    def _estimate_by(self, validator: Validator) -> Estimate:
        """If a share e of the answers is wrong, an accuracy a shows as e + a (1 - 2e).

        This undoes that (Rogan and Gladen, 1978), with the e that the answers were given under.
        """
        shown, said = validator.estimate(), standing(chain(*self._lines.values()))
        stated = [answer.context.reviewer_error for answer in said if answer.verdict is not None]
        if not (error := self._settings.reviewer_error or sum(stated) / max(len(stated), 1)):
            return shown
        shown = shown.widened(2 * math.sqrt(error * (1 - error) / self.size))
        return Estimate(
            *(
                None if share is None else min(max((share - error) / (1 - 2 * error), 0.0), 1.0)
                for share in astuple(shown)
            )
        )


class UniformDraws(Believing):
    """The estimate of an audit, in which every other question is a uniform *draw*.

    Each draw gives an unbiased count of the errors: those found before it, plus, if it is one, all
    the facts that were unanswered then (Des Raj, 1956). The estimate is the mean of those counts.
    So the search, and verdicts from other reviews, count only for the facts that they settled.
    """

    def __init__(self, task: Task, belief: Callable[[], Belief], seed: int) -> None:
        super().__init__(task, belief)
        self._order = np.random.default_rng(seed).permutation(len(task.facts))
        self.reset()

    def reset(self) -> None:
        self._closed, self._next, self._drawing = np.zeros(len(self._order), np.bool_), 0, True
        self._right = self._wrong = 0
        self._draws: list[tuple[int, int, bool]] = []
        """For each: the errors found before it, the unsettled facts then, and whether it erred."""

    def observe(self, fact: int, true: bool) -> None:
        drawn = self._drawing and fact == self._order[self._next]
        if drawn:
            unsettled = len(self._order) - self._right - self._wrong
            self._draws.append((self._wrong, unsettled, not true))
        self._right, self._wrong = self._right + true, self._wrong + (not true)
        self._drawing = not drawn
        self.pass_over(fact)

    def pass_over(self, fact: int) -> None:
        self._closed[fact] = True
        while self._next < len(self._order) - 1 and self._closed[self._order[self._next]]:
            self._next += 1

    def estimate(self) -> Estimate:
        """The share that is true. It takes a draw, unless every fact is settled."""
        size = len(self._order)
        errors = np.array([0, size, 0])
        if self._draws:
            found, unsettled, erred = np.array(self._draws).T
            least, most = interval_of_share(erred.sum(), len(erred))
            counted = (unsettled * erred).mean()
            ends = max(most * unsettled.mean(), counted), min(least * unsettled.mean(), counted)
            errors = found.mean() + np.array([counted, *ends])
        share, low, high = (1 - errors.clip(self._wrong, size - self._right) / size).tolist()
        return Estimate(share if self._draws or low == high else None, low, high)

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        return int(self._order[self._next])


class AuditValidator(UniformDraws):
    """Between two draws, it asks about the likeliest error."""

    def __init__(self, task: Task, belief: Belief, seed: int) -> None:
        super().__init__(task, lambda: belief, seed)
        rows = belief.model.appraisals(task.facts[:, 1])
        at = rows.positions(task.facts)
        studied = np.flatnonzero(at >= 0)
        self._suspects = studied[np.argsort(rows.log_odds[at[studied]], kind="stable")[:_SEARCHED]]
        self._design = Design.of(rows[at[self._suspects]])

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        draw = super().choose(unasked, rng)
        if self._drawing and unasked[draw]:
            return draw
        if (suspect := self._likeliest_error(unasked)) is None:
            return draw if unasked[draw] else strategies.at_random(unasked, rng)
        return suspect

    def _likeliest_error(self, unasked: BoolArray) -> int | None:
        if not (free := unasked[self._suspects]).any():
            return None
        true = self.belief().heard().posterior.scores(self._design).probabilities()
        return int(self._suspects[np.where(free, true, 2).argmin()])


def interval_of_share(hits: int, draws: int) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    low = betaincinv(hits, draws - hits + 1, 0.025) if hits else 0.0
    return float(low), float(betaincinv(hits + 1, draws - hits, 0.975) if hits < draws else 1.0)
