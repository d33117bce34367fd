"""The project's rules that say more than the model's own short ones: long ones, and denials."""

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.mining.table import AT_STAKE, instance_counts
from kgvet.model.proposals import LEAST_CONFIDENCE
from kgvet.model.votes import LEAST_RATE, confidence, vote
from kgvet.rules.checking import ground
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import atoms_without_constants, body_length, has_exception, parse_rule

_MOST_OWN, _MOST_FOR, _MOST_AGAINST, _LEAST_CONFIDENCE = 30, 10, 20, 0.3
"""Each head keeps so many rules that a person wrote or refined, and the most confident others."""

_MOST_COUNTED = 50_000
_DENIAL, _SURE_TO_DENY = 3.0, (0.7, 0.95)
"""What a negative rule takes off the log odds, in full once its PCA confidence reaches the last."""

_OF_AN_OPEN_CONSTRAINT = 0.7
"""An open constraint takes off less, since the prior already weighs second values and odd types."""

_ACCEPTED = pl.col("status").eq_missing("accepted")
_IS_CONSTRAINT = pl.col("constraint").fill_null(False)
_OWN = pl.col("origin").is_in(["written", "refined"]) | _ACCEPTED & pl.col("negative")
_TEXT = pl.col("rule")
IS_FURTHER = (
    pl.col("negative")
    | (pl.col("origin") == "refined")
    | (body_length(_TEXT) > 2)
    | (body_length(_TEXT) == 2) & ((atoms_without_constants(_TEXT) < 3) | has_exception(_TEXT))
)
"""This tells the further rules in a table with the columns `rule`, `origin` and `negative`."""


def further_rules(stored: pl.DataFrame) -> pl.DataFrame:
    """Picks the stored rules that the model weighs. A rule comes before any that it refines."""
    negative = pl.col("negative")
    sure = pl.when(negative).then("pca_confidence").otherwise("confidence")
    useful = _OWN | (sure >= _LEAST_CONFIDENCE) & (negative | (AT_STAKE > 0))
    most = pl.when(_OWN).then(_MOST_OWN).when(negative).then(_MOST_AGAINST).otherwise(_MOST_FOR)
    rules = stored.filter(IS_FURTHER, useful, pl.col("body_size") > 0, negative | ~_IS_CONSTRAINT)
    rules = rules.sort(AT_STAKE == 0, -sure, "rule")
    rules = rules.filter(pl.int_range(pl.len()).over("head", negative, _OWN) < most)
    low, high = _SURE_TO_DENY
    denial = (
        pl.when(_ACCEPTED)
        .then(_DENIAL)
        .when(_IS_CONSTRAINT & ~_OWN)
        .then(_OF_AN_OPEN_CONSTRAINT)
        .otherwise(_DENIAL * ((sure - low) / (high - low)).clip(0, 1))
    )
    columns = "rule", "head", "negative", "support", "body_size"
    return rules.sort("body_size", "rule").select(*columns, denial=denial * negative)


class FurtherRules:
    """The further rules of one head relation, numbered as the rows of their table."""

    def __init__(self, graph: Graph, table: pl.DataFrame) -> None:
        self._graph, self._table = graph, table
        groundings = (ground(parse_rule(text), graph) for text in table["rule"])
        self._for: dict[int, Grounding] = {}
        self._against: dict[int, Grounding] = {}
        for number, grounding in enumerate(groundings):
            if grounding.graph is graph:  # Else it names a term that the graph lacks.
                (self._against if grounding.rule.negative else self._for)[number] = grounding

    def counted(self, role: int, values: IntArray) -> tuple[FloatArray, IntArray, FloatArray]:
        """Each rule's counts as `vote` takes them; the facts that they propose, and how surely.

        `values` counts each entity's edges with the head's `role`.
        """
        counts, facts, sure = (
            np.zeros((len(self._table), 4)),
            [self._graph.facts[:0]],
            [np.zeros(0)],
        )
        for number, grounding in self._for.items():
            (sizes,) = instance_counts(self._table[number])
            share = min(_MOST_COUNTED / sizes.sum(), 1)
            drawn = grounding.sample(sizes, share, 0, np.zeros(1, np.bool_))
            known, own = self._graph.knows(drawn), values[drawn[:, 2 * (role & 1)]]
            sums = known.sum(), (known & (own == 1)).sum(), len(drawn), (own > 0).sum()
            counts[number] = np.array(sums) / share
            by_slot = np.zeros(2)
            _confidences(counts[number], by_slot)
            worth = (each := by_slot[(own == 0).astype(int)]) >= LEAST_CONFIDENCE
            facts.append(drawn[worth])
            sure.append(each[worth])
        return counts, np.concatenate(facts), np.concatenate(sure)

    def vote(
        self,
        counts: FloatArray,
        facts: IntArray,
        empty: BoolArray,
        known: BoolArray,
        votes: FloatArray,
    ) -> tuple[IntArray, IntArray]:
        """Adds to each fact's `votes`. Gives the rule that is now its best, and its first."""
        best, first = np.full((2, len(facts)), -1)
        for number, grounding in self._for.items():
            at = np.flatnonzero(grounding.yields(facts))
            first[at[first[at] < 0]] = number
            _vote(at, number, counts[number], empty, known, votes, best)
        return best, first

    def denials(self, facts: IntArray) -> tuple[IntArray, FloatArray]:
        """The surest rule against each fact, or -1; and what it takes off the log odds."""
        surest, sureness = np.full(len(facts), -1), self._table["denial"].to_numpy()
        for number in sorted(self._against, key=sureness.__getitem__):
            surest[self._against[number].yields(facts)] = number
        return surest, np.append(sureness, 0)[surest]


@kernel
def _confidences(counts: FloatArray, by_slot: FloatArray) -> None:
    for empty in range(2):
        by_slot[empty] = confidence(counts[0], counts[1], counts[2], counts[3], empty == 1)


@kernel
def _vote(
    yielded: IntArray,
    number: int,
    counts: FloatArray,
    empty: BoolArray,
    known: BoolArray,
    votes: FloatArray,
    best: IntArray,
) -> None:
    own = counts[0], counts[1], counts[2], counts[3]
    for at in yielded:
        if vote(votes[at], own, empty[at], known[at], LEAST_RATE):
            best[at] = number
