"""A frozen set of facts, the claim on it, and where the verdicts leave that claim."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np
import polars as pl

from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.settings import CertifySettings
from kgvet.validation.betting import Outcome, outcome

COLUMNS = pl.Schema(dict.fromkeys(FACT, pl.String) | {"probability": pl.Float64, "rule": pl.String})
_WORTH_A_SAMPLE = 10
"""A set that may hold this many errors is over twice as large as a flawless sample of it."""


@dataclass(frozen=True, eq=False)
class Certificate:
    """Claims that a reviewer would confirm at least `settings.precision` of `facts`.

    To confirm is to say yes; for `settings.removals`, no. Unsure and disputed facts count against.
    """

    id: str
    facts: pl.DataFrame
    """`COLUMNS`, in the random order in which they are asked."""
    settings: CertifySettings
    attempt: int
    """One more than the earlier tries that had any of these facts."""
    proposed: bool
    """Whether the model chose the set."""
    graph: str
    """The fingerprint of the graph that it was frozen for."""

    @classmethod
    def freeze(
        cls,
        facts: pl.DataFrame,
        settings: CertifySettings,
        earlier: Sequence["Certificate"],
        graph: str,
        *,
        proposed: bool,
    ) -> "Certificate":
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
        return cls(digest, facts[order], settings, attempt, proposed, graph)

    @property
    def alpha(self) -> float:
        """Try k spends α / 2^k, so all tries together spend less than α."""
        return max((1 - self.settings.level) * 0.5**self.attempt, 1e-300)

    @cached_property
    def sample(self) -> list[Triple]:
        """The facts that the budget reaches."""
        return self.facts.select(FACT).head(self.settings.budget).rows()

    def outcome(self, verdicts: Mapping[Triple, bool | None]) -> Outcome:
        """Follows the sample up to its first fact without a verdict, whenever that was given.

        Verdicts outside the sample count only if they alone disprove the claim.
        """
        answered = takewhile(verdicts.__contains__, self.sample)
        draws = (verdicts[fact] == (not self.settings.removals) for fact in answered)
        result = outcome(draws, len(self.facts), self.settings.precision, self.alpha)
        spent = result.status == "open" and result.drawn == len(self.sample)
        denied = fact_table(
            fact for fact, true in verdicts.items() if true == self.settings.removals
        )
        left = len(self.facts) - len(denied.join(self.facts, FACT, "semi"))
        disproved = left < round(self.settings.precision * len(self.facts), 9)
        return result._replace(status="rejected") if spent or disproved else result

    def resumed(
        self, settings: CertifySettings, facts: pl.DataFrame | None
    ) -> "Certificate | None":
        """This try with the new budget, if its claim is the same. No `facts` means a proposal."""
        if replace(self.settings, budget=settings.budget) != settings:
            return None
        same = self.proposed if facts is None else _rows(facts).equals(_rows(self.facts))
        return replace(self, settings=settings) if same else None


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


def _rows(facts: pl.DataFrame) -> pl.DataFrame:
    return facts.select(FACT).unique().sort(FACT)
