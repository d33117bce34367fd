"""The questions that decide a certificate."""

from collections.abc import Callable, Collection
from itertools import accumulate

import numpy as np
import polars as pl
import scipy

from kgvet.compute import BoolArray
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph
from kgvet.settings import ReviewSettings
from kgvet.validation.belief import Belief
from kgvet.validation.betting import Outcome, Status
from kgvet.validation.certificate import Certificate, expected_share, trusted
from kgvet.validation.pool import ProposedFacts
from kgvet.validation.review import Question, Review
from kgvet.validation.validator import Believing, Estimate
from kgvet.validation.verdicts import Answer, VerdictLog, of_samples


class Certification(Review):
    """Asked and answered like a review, until `status` is no longer "open"."""

    def __init__(
        self,
        certificate: Certificate,
        graph: Graph,
        log: VerdictLog,
        settings: ReviewSettings,
        belief: Callable[[], Belief],
        count_left: Callable[[], int],
    ) -> None:
        """`count_left` gives the number of rows that would now enter the patch on its strength."""
        pool = ProposedFacts.of(graph, certificate.facts, listed=certificate.is_a_list)
        self.certificate, self._count_left = certificate, count_left
        self._positions = pool.positions(certificate.facts)
        self._sample = _Sample(pool, belief, self._positions.tolist(), lambda: self.outcome)
        super().__init__(pool, self._sample, log, settings)

    @property
    def facts(self) -> pl.DataFrame:
        """The frozen set. The certificate covers this and nothing else."""
        return self.certificate.facts.select(FACT).sort(FACT)

    @property
    def left(self) -> int:
        """How many of them have no verdict and would change the graph. The claim is on those."""
        return self._count_left()

    @property
    def outcome(self) -> Outcome:
        return self.certificate.outcome(self.verdicts(), self._count_left)

    @property
    def status(self) -> Status:
        return self.outcome.status

    def history(self) -> dict[int, Estimate]:
        sample = self._positions[: self.outcome.drawn].tolist()
        hits = (self._verdicts[at] == (not self.certificate.settings.removals) for at in sample)
        return {drawn: _share(n, drawn) for drawn, n in enumerate(accumulate(hits, initial=0))}

    def ask(self, avoid: Collection[Triple] = ()) -> Question | None:
        return super().ask(avoid) if self.status == "open" else None

    def reason_to_stop(self) -> str | None:
        return None if self.status == "open" else f"the set is {self.status}."

    def in_words(self) -> str:
        (status, drawn, confirmed, _), settings = self.outcome, self.certificate.settings
        noun, left = "removals" if settings.removals else "facts", self.left
        precision = settings.precision
        if status == "certified":
            precision = min(precision, self.certificate.bound(self.verdicts(), left))
        which = f"the {left:,} unanswered" if left else f"these {self.size:,}"
        claim = f"at least {100 * precision:.4g}% of {which} {noun} are right"
        seen = f"{confirmed:,} of {drawn:,} sampled were confirmed."
        if status == "certified":
            return f"Certified at the {100 * settings.level:g}% level: {claim}. {seen}"
        if status == "open":
            return f"Still open: whether {claim}. {seen}"
        if drawn == settings.budget:
            return f"Rejected: the budget ended before it was shown that {claim}. {seen}"
        return f"Rejected: the answers speak against the claim that {claim}. {seen}"

    def smaller(self) -> pl.DataFrame:
        """The part to try after a rejection: at most half, unanswered, and trusted by the model
        now that it has seen the answers. It may be empty."""
        rest = self.predictions().filter(self._unasked())
        return trusted(rest, self.certificate.settings, self.size // 2).select(*FACT, "probability")

    def _ask_among(self, allowed: BoolArray) -> Question | None:
        """The sample has its order, so it waits at the first fact that is not allowed."""
        question = self.ask()
        return question if question and allowed[self._position(question.fact)] else None

    def _settle(self, answers: list[Answer]) -> dict[Triple, bool | None]:
        """Every reviewer sees the same verdicts: a doubt or a dispute counts against the claim."""
        return of_samples(answers)


class _Sample(Believing):
    """The order of the questions was fixed with the set."""

    def __init__(
        self,
        pool: ProposedFacts,
        belief: Callable[[], Belief],
        order: list[int],
        outcome: Callable[[], Outcome],
    ) -> None:
        super().__init__(pool, belief)
        self._order, self._outcome = order, outcome

    def estimate(self) -> Estimate:
        """The share that would be confirmed. Only `status` allows for when the asking stopped."""
        _, drawn, confirmed, _ = self._outcome()
        return _share(confirmed, drawn)

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        return next(position for position in self._order if unasked[position])


def _share(confirmed: int, drawn: int) -> Estimate:
    return Estimate(expected_share(confirmed, drawn), *interval_of_share(confirmed, drawn))


def interval_of_share(hits: int, draws: int) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    low = scipy.special.betaincinv(hits, draws - hits + 1, 0.025) if hits else 0.0
    return float(low), float(
        scipy.special.betaincinv(hits + 1, draws - hits, 0.975) if hits < draws else 1.0
    )
