"""What a review of several rules is about: their instances, with each fact once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy

from kgvet.arrays import distinct_rows
from kgvet.compute import BoolArray, IntArray, Workers
from kgvet.errors import KgvetError, NothingToReviewError
from kgvet.graph.graph import Graph
from kgvet.mining.table import AT_STAKE, KNOWN
from kgvet.rules.checking import ground_all
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.rules.sampling import tickets
from kgvet.validation.pool import Member, Pool

MAX_RULES = 2000
MOST_INSTANCES = 1_000_000
"""Of all rules together. Beyond that, the large and poor rules are sampled."""

_FEWEST_DRAWN, _LEAST_CLAIM = 300, 0.02
_COMPARED, _NEAR_DUPLICATE = 200, 0.8


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleSet(Pool):
    rules: Sequence[Rule]
    """As they were given, with any repeats and any that have no instances."""
    members: dict[Rule, Member]
    """The rules that have instances: positive ones first, and the more confident first."""
    groundings: Sequence[Grounding]
    """The grounding of each member."""
    home: IntArray
    """For each fact, the number of the first member that yields it."""

    @classmethod
    def of(
        cls,
        rules: Sequence[Rule],
        graph: Graph,
        stored: pl.DataFrame,
        wanted: pl.DataFrame,
        seed: int,
    ) -> RuleSet:
        """The facts in `wanted` are included under each rule that yields them, sampled or not.

        Rules that are `stored` are not counted again.
        """
        distinct = list(dict.fromkeys(rules))
        if len(distinct) > MAX_RULES:
            raise KgvetError(f"a review takes up to {MAX_RULES:,} rules, not {len(distinct):,}.")
        groundings = ground_all(distinct, graph)
        stored = stored.filter(pl.col("rule").is_in([str(each.rule) for each in groundings]))
        stored = stored.filter(~pl.col("constraint"))
        counted = stored.select(pl.col("body_size") - KNOWN, KNOWN).to_numpy()
        stored_sizes = dict(zip(stored["rule"], counted, strict=True))
        with Workers() as workers:

            def count(grounding: Grounding) -> IntArray:
                found = stored_sizes.get(str(grounding.rule))
                return grounding.sizes(workers.halt) if found is None else found

            counts = workers.map(count, groundings)
            sized = [pair for pair in zip(groundings, counts, strict=True) if pair[1].any()]
            if not sized:
                raise NothingToReviewError(
                    "no rule has an instance in this graph: there is nothing to review."
                )
            sized.sort(key=lambda pair: (pair[0].rule.negative, pair[1][0] / pair[1].sum()))
            graph, sizes = sized[0][0].graph, np.array([sizes for _, sizes in sized])
            extra = graph.encode(wanted)
            extra = extra[(extra >= 0).all(axis=1)]

            def gather(job: tuple[tuple[Grounding, IntArray], float]) -> tuple[IntArray, BoolArray]:
                (grounding, sizes), share = job
                drawn = grounding.sample(sizes, share, seed, workers.halt)
                facts, back = _sorted(np.concatenate([drawn, extra[grounding.yields(extra)]]))
                return facts, np.bincount(back[: len(drawn)], minlength=len(facts)) > 0

            gathered = list(workers.map(gather, zip(sized, _shares(sizes), strict=True)))

        facts, back = _sorted(np.concatenate([own for own, _ in gathered]))
        places = np.split(back, np.cumsum([len(own) for own, _ in gathered])[:-1])
        members, home = {}, np.full(len(facts), len(sized))
        for number, (grounding, counted) in enumerate(sized):
            drawn, positions = gathered[number][1], places[number]
            sampled = grounding if len(positions) < counted.sum() else None
            members[grounding.rule] = Member(positions, drawn, counted, sampled)
            home[positions] = np.minimum(home[positions], number)
        groundings = [grounding for grounding, _ in sized]
        return cls(graph, facts, rules=rules, members=members, groundings=groundings, home=home)

    def grounding_of(self, position: int) -> Grounding | None:
        return self.groundings[int(self.home[position])]

    @cached_property
    def groups(self) -> IntArray:
        """For each member, the first one that it nearly duplicates, or itself."""
        ticket, samples = tickets(self.facts, 0), []
        for member in self.members.values():  # Rules that overlap take the same facts.
            drawn = member.positions[member.drawn]
            samples.append(drawn[np.argsort(ticket[drawn])[:_COMPARED]])
        rules = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
        entries = np.ones(len(rules)), (rules, np.concatenate(samples))
        holds = scipy.sparse.csr_array(entries, (len(samples), len(self.facts)))
        both = (holds @ holds.T).toarray()
        either = both.diagonal() + both.diagonal()[:, None] - both
        negative = np.array([rule.negative for rule in self.members])
        alike = (both >= _NEAR_DUPLICATE * either) & (negative == negative[:, None])
        groups = np.full(len(both), -1)
        for rule in range(len(groups)):
            if groups[rule] < 0:
                groups[alike[rule] & (groups < 0)] = rule
        return groups


def reviewable(stored: pl.DataFrame) -> list[Rule]:
    """All but the constraints; or if a review cannot take all, the best that change the graph."""
    stored = stored.filter(~pl.col("constraint"))
    if len(stored) > MAX_RULES:
        stored = stored.sort(AT_STAKE == 0, maintain_order=True).head(MAX_RULES)
    return [parse_rule(text) for text in stored["rule"]]


def _shares(sizes: IntArray) -> list[float]:
    """How much of each rule to take. A confident rule has a greater claim to be taken whole."""
    totals = sizes.sum(axis=1)
    claims, scale = np.maximum(sizes[:, 1] / totals, _LEAST_CLAIM), MOST_INSTANCES / _LEAST_CLAIM
    while (taken := np.minimum(totals, _FEWEST_DRAWN + scale * claims)).sum() > MOST_INSTANCES:
        scale *= 0.9
    return list(taken / totals)


def _sorted(facts: IntArray) -> tuple[IntArray, IntArray]:
    """The distinct facts by subject, relation and object, and where each fact is among them."""
    distinct, back = distinct_rows(facts[:, ::-1])
    return np.ascontiguousarray(distinct[:, ::-1]), back
