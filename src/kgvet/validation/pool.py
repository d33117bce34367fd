"""What a review is about: a rule's instances, a list of facts, or the graph's own."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from kgvet.arrays import distinct_rows, find_rows
from kgvet.compute import BoolArray, FloatArray, IntArray, Workers
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.rules.checking import ground
from kgvet.rules.grounding import MAX_INSTANCES, Grounding
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule

SAMPLE_OF_A_HUGE_RULE = 50_000


@dataclass(frozen=True, eq=False)
class Member:
    """A set of facts that gets an estimate, such as one rule's instances."""

    positions: IntArray
    """The pool's positions of all of the set, or of a uniform sample and any others wanted."""
    drawn: BoolArray
    """Which of the `positions` belong to the uniform sample."""
    sizes: IntArray
    """How many new and how many known facts the set has in all."""
    sampled: Grounding | None = None
    """The rule, if the pool may have instances of it that `positions` lacks."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The fixed list of facts from which a review picks its questions."""

    graph: Graph
    """With a number for every term of the facts."""
    facts: IntArray
    """Distinct, and sorted by subject, relation and object."""
    grounding: Grounding | None = None
    sampled_from: int | None = None
    """About how many instances the rule has, if `facts` are only a uniform sample of them."""
    listed: bool = False
    """Whether the user brought the facts as a list."""

    @classmethod
    def of_rule(cls, grounding: Grounding) -> Pool:
        if not len((pool := cls.of_instances(grounding)).facts):
            if grounding.rule.is_constraint:
                raise KgvetError(
                    "no fact that can be asked about breaks this constraint.\n"
                    f"`kgvet show {grounding.rule.id}` lists any others."
                )
            raise KgvetError(
                "the rule has no instances in this graph, so there is nothing to review.\n"
                f"Nothing meets the whole body of {grounding.rule}"
            )
        return pool

    @classmethod
    def of_instances(cls, grounding: Grounding) -> Pool:
        """Gathers a rule's instances, or a sample if they are too many. The pool may be empty."""
        with Workers(1) as workers:  # In a thread, so that Ctrl-C can stop it.
            (sizes,) = workers.map(grounding.sizes, [workers.halt])
            if (size := int(sizes.sum())) > MAX_INSTANCES:
                draw = partial(grounding.sample, sizes, SAMPLE_OF_A_HUGE_RULE / size, 0)
                (drawn,) = workers.map(draw, [workers.halt])
                return cls(grounding.graph, np.unique(drawn, axis=0), grounding, size)
        return cls(grounding.graph, grounding.instances(), grounding)

    @classmethod
    def of_facts(cls, graph: Graph, table: pl.DataFrame, *, listed: bool = False) -> Pool:
        if table.is_empty():
            raise KgvetError("the list of facts is empty, so there is nothing to review.")
        graph = graph.covering(table)
        return cls(graph, np.unique(graph.encode(table), axis=0), listed=listed)

    def grounding_of(self, position: int) -> Grounding | None:
        """The rule under which a fact is asked."""
        return self.grounding

    @property
    def rule(self) -> Rule | None:
        return self.grounding.rule if self.grounding else None

    @cached_property
    def known(self) -> BoolArray:
        return self.graph.knows(self.facts)

    @cached_property
    def listing(self) -> FloatArray:
        """For each fact of a list: 1; and how many of its facts share the slot at either end, as
        logs about their mean. The end on the relation's more functional side comes first."""
        turned = self.graph.functional_roles[self.facts[:, 1]] & 1
        logs = []
        for ends in np.where(turned, self.facts[:, ::-2].T, self.facts[:, ::2].T):
            slot = distinct_rows(np.column_stack([self.facts[:, 1], ends]))[1]
            logs.append((log := np.log(np.bincount(slot))[slot]) - log.mean())
        return np.column_stack([np.ones(len(self.facts)), *logs])

    def whole(self) -> Member:
        size = len(self.facts)
        return Member(np.arange(size), np.ones(size, np.bool_), np.bincount(self.known, None, 2))

    def positions(self, table: pl.DataFrame) -> IntArray:
        """Where each fact of a table stands among the pool's facts, or -1."""
        return find_rows(self.facts, self.graph.encode(table))


@dataclass(frozen=True, eq=False, kw_only=True)
class ProposedFacts(Pool):
    proposers: pl.Series
    """For each fact, the text of the rule that proposed it, if one did."""

    @classmethod
    def of(cls, graph: Graph, table: pl.DataFrame, *, listed: bool = False) -> ProposedFacts:
        """Makes the pool from a table of facts, each with its `rule`."""
        graph = graph.covering(table)
        facts, back = distinct_rows(graph.encode(table)[:, ::-1])
        first = np.unique(back, return_index=True)[1]
        return cls(
            graph,
            np.ascontiguousarray(facts[:, ::-1]),
            listed=listed,
            proposers=table["rule"][first],
        )

    def grounding_of(self, position: int) -> Grounding | None:
        text = self.proposers[position]
        return ground(parse_rule(text), self.graph) if text else None
