"""A frozen set of facts, the claim on it, and where the verdicts leave that claim."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import polars as pl

from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.settings import CertifySettings
from kgvet.validation.betting import Draws, Outcome

COLUMNS = pl.Schema(dict.fromkeys(FACT, pl.String) | {"probability": pl.Float64, "rule": pl.String})
Verdicts = Mapping[Triple, bool | None]
_WORTH_A_SAMPLE = 10
"""A set that may hold this many errors is over twice as large as a flawless sample of it."""


@dataclass(frozen=True, eq=False)
class Certificate:
    """Claims that a reviewer would confirm `settings.precision` of the rows that rest on it.

    Those are what is *left* of `facts`: the ones with no verdict that still change the graph. To
    confirm is to say yes; for `settings.removals`, no. Unsure and disputed facts count against.
    """

    id: str
    facts: pl.DataFrame
    """`COLUMNS`, in the random order in which they are asked."""
    settings: CertifySettings
    attempt: int
    """One more than the earlier attempts that had any of these facts."""
    listed: str | None
    """The `list_digest` of the user's list that the set came from.

    If the model chose it: None, or a text for the relations and rules that it kept to.
    """
    graph: str
    """The fingerprint of the graph that it was frozen for."""
    load: int
    number: int
    """Its place among the project's attempts."""
    follows: str | None = None
    """The attempt of which too little was left to top it up, and which this one starts anew."""
    inherited: float | None = None
    """For a set that format 1 certified whole: the precision which that shows for its rest."""
    new_terms: bool = True
    """Whether it vouches for terms that the graph lacks. Format 1's on another graph do not."""
    discarded: bool = False
    """Whether it was given up. It still counts in the `attempt` of later attempts."""

    @classmethod
    def freeze(
        cls,
        facts: pl.DataFrame,
        settings: CertifySettings,
        earlier: Sequence[Certificate],
        dump: Dump,
        listed: str | None,
        follows: str | None = None,
    ) -> Certificate:
        """The order depends on the set, the seed and the attempt, so each sample is fresh."""
        facts = (
            facts.unique(FACT)
            .sort(FACT)
            .match_to_schema(COLUMNS, missing_columns="insert", extra_columns="ignore")
        )
        alike = (other for other in earlier if other.settings.removals == settings.removals)
        attempt = 1 + sum(len(other.facts.join(facts, FACT, "semi")) > 0 for other in alike)
        key = f"{settings.seed} {attempt} {settings.removals} {facts.select(FACT).write_csv()}"
        digest = hashlib.blake2s(key.encode(), digest_size=6).hexdigest()
        order = np.random.default_rng(int(digest, 16)).permutation(len(facts))
        frozen_for = dump.graph.fingerprint, dump.load, len(earlier)
        return cls(digest, facts[order], settings, attempt, listed, *frozen_for, follows)

    @property
    def is_a_list(self) -> bool:
        """Whether the user brought the set. Else the model chose it."""
        return not self.facts["probability"].count()

    @property
    def alpha(self) -> float:
        """Attempt k spends α / 2^k, so all attempts together spend less than α."""
        return max((1 - self.settings.level) * 0.5**self.attempt, 1e-300)

    @cached_property
    def sample(self) -> list[Triple]:
        """The facts that the budget reaches. Only topping up goes beyond them."""
        return self.facts.select(FACT).head(self.settings.budget).rows()

    def hits(self, verdicts: Verdicts) -> list[bool]:
        """Whether each fact of the sample was confirmed, up to the first that has no verdict."""
        answered = takewhile(verdicts.__contains__, self.facts.select(FACT).iter_rows())
        return [verdicts[fact] == (not self.settings.removals) for fact in answered]

    def draws(self, verdicts: Verdicts, most: int | None = None) -> Draws:
        hits = self.hits(verdicts)[:most]
        return Draws(hits, len(self.facts), self.settings.precision, self.alpha)

    def expected_answers(self) -> int:
        """What deciding it takes if the model is right about it; for a list, if it is flawless."""
        true = self.facts["probability"].fill_null(float(not self.settings.removals)).to_numpy()
        error = true.mean() if self.settings.removals else 1 - true.mean()
        misses = np.diff(np.round(error * np.arange(len(self.sample) + 1))) > 0
        return Draws(~misses, len(self.facts), self.settings.precision, self.alpha).decision().drawn

    def was_shown(self, verdicts: Verdicts) -> bool:
        """Whether its sample once bore out the claim, whatever has left the set since."""
        first = self.draws(verdicts, self.settings.budget).decision()
        return self.inherited is not None or first.status == "certified"

    def bound(self, verdicts: Verdicts, left: int) -> float:
        """The least precision of any `left` facts outside the sample: they may have every error."""
        draws = self.draws(verdicts)
        errors = min(max(draws.most_wrong() - draws.wrong, 0), left)
        return 1 - errors / left if left else 1.0

    def outcome(self, verdicts: Verdicts, left: Callable[[], int]) -> Outcome:
        """`left` counts the rows that would rest on it. A set that shrinks may need more draws.

        Verdicts outside the sample count only if they alone disprove the claim.
        """
        settings, shown = self.settings, self.was_shown(verdicts)
        draws = self.draws(verdicts, None if shown else settings.budget)
        if shown:
            result, most_wrong = draws.decision_on(rows := left()), float(draws.most_wrong())
            if self.bound(verdicts, rows) >= (self.inherited or settings.precision):
                result = result._replace(status="certified", progress=1.0)
        else:
            result, most_wrong = draws.decision(), (1 - settings.precision) * len(self.facts)
        denied = fact_table(fact for fact, true in verdicts.items() if true == settings.removals)
        wrong = max(len(denied.join(self.facts, FACT, "semi")), draws.wrong)
        disproved = wrong > round(most_wrong, 9)
        spent = not shown and result.status == "open" and result.drawn == len(self.sample)
        return result._replace(status="rejected") if spent or disproved else result


def list_digest(facts: pl.DataFrame) -> str:
    """The digest is the same for the same facts in any order."""
    text = facts.select(FACT).unique().sort(FACT).write_csv()
    return hashlib.blake2s(text.encode(), digest_size=12).hexdigest()


def trusted(candidates: pl.DataFrame, settings: CertifySettings, most: int | None) -> pl.DataFrame:
    """The largest set of the surest candidates that the model expects to pass with room to spare;
    with less room, if most of that set would have to be asked anyway."""
    right = 1 - pl.col("probability") if settings.removals else pl.col("probability")
    best = candidates.filter(right >= least_trusted(settings)).sort(-right, *FACT)[:most]
    expected = right.cum_sum() / right.cum_count()
    for room in (0.5, 0.25, 0):
        chosen = best.filter(expected >= settings.precision + room * (1 - settings.precision))
        if len(chosen) * (1 - settings.precision) >= _WORTH_A_SAMPLE:
            break
    return chosen


def least_trusted(settings: CertifySettings) -> float:
    """A good mean is no reason to let in a doubtful fact."""
    return max(2 * settings.precision - 1, 0.5)


def expected_share(confirmed: int, drawn: int) -> float:
    """Under Jeffreys's prior."""
    return (confirmed + 0.5) / (drawn + 1)
