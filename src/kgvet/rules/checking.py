"""A constraint applied to a graph: the facts that it checks, and those that break it."""

import operator
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.arrays import spanned
from kgvet.compute import BoolArray, IntArray
from kgvet.graph.datatypes import KINDS, has_datatype
from kgvet.graph.dump import Dump
from kgvet.graph.fact import Triple
from kgvet.graph.graph import Graph, as_facts
from kgvet.graph.taxonomy import TOP_CLASSES
from kgvet.graph.terms import NUMBER, NUMBERS, literal_text
from kgvet.rules.atoms import Atom, Constant
from kgvet.rules.constraint import A, B, Constraint
from kgvet.rules.demands import UNTYPED, Among, AtLeast, AtMost, Matches, OfKind, Within
from kgvet.rules.grounding import Grounding
from kgvet.rules.rule import Rule
from kgvet.rules.sampling import tickets

_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def ground(rule: Rule, graph: Graph) -> Grounding:
    """Any rule or constraint, applied to a graph."""
    return Checking(rule, graph) if isinstance(rule, Constraint) else Grounding(rule, graph)


def ground_all(rules: Sequence[Rule], graph: Graph) -> list[Grounding]:
    """Rules may name terms that the graph lacks, and all must number those alike."""
    groundings = []
    for rule in rules:
        groundings.append(ground(rule, graph))
        graph = groundings[-1].graph
    return [each if each.graph is graph else ground(each.rule, graph) for each in groundings]


def graph_for(dump: Dump, rules: Iterable[Rule]) -> Graph:
    """Constraints may be about names and descriptions, which a dump keeps beside its graph."""
    return dump.with_texts({relation for rule in rules for relation in rule.relations})


def violations(rule: Rule, graph: Graph) -> pl.DataFrame:
    """The known facts that a constraint or a negative rule forbids.

    A slot that lacks a required fact is a row with null at the open end.
    """
    if graph.relations.numbers([rule.head.relation])[0] < 0 and rule.negative:
        return graph.decode(graph.facts[:0])
    grounding = ground(rule, graph)
    if isinstance(grounding, Checking) and not rule.negative:
        return grounding.empty_slots()
    return graph.decode(grounding.known_instances())


class Checking(Grounding):
    """Its instances are the known facts that break the constraint."""

    rule: Constraint

    def __init__(self, constraint: Constraint, graph: Graph) -> None:
        named = [constraint.node] if constraint.node else []
        self.rule, self.graph = constraint, graph.including(named, [constraint.head.relation])
        self.row = 2 * self.graph.relations.numbers([constraint.head.relation])
        self._column = 0 if constraint.end == A else 2
        self._to_end = int(self.row[0]) + (constraint.end == A)
        """The role that leads from the head's other end to the one that the demand is on."""

    def tally(self) -> tuple[int, int]:
        """How many facts are checked and how many fail; for a required fact, how many slots."""
        if self.rule.negative:
            return len(self._checked), len(self._violations)
        return len(self._obliged), len(self.empty_slots())

    def instances(self) -> IntArray:
        return self._violations

    def known_instances(self) -> IntArray:
        return self._violations

    def sizes(self, halt: BoolArray) -> IntArray:
        return np.array([0, len(self._violations)])

    def sample(self, sizes: IntArray, share: float, seed: int, halt: BoolArray) -> IntArray:
        return self._violations[tickets(self._violations, seed) < share]

    def yields(self, facts: IntArray) -> BoolArray:
        wanted, own = (f[:, 0].astype(np.int64) << 32 | f[:, 2] for f in (facts, self._violations))
        return np.asarray((facts[:, 1] == self.row[0] // 2) & np.isin(wanted, own))

    def witnesses(self, instance: IntArray, most: int) -> list[tuple[Triple, ...]]:
        return [tuple(map(self.graph.triple, self.grounds(instance[None], most)[1]))]

    def grounds(self, facts: IntArray, most: int) -> tuple[IntArray, IntArray]:
        """What shows each fact's fault: its slot's other values, its end's types, or else itself.

        It gives up to `most` for each, and the row of the fact that each of them is about.
        """
        graph, demand, role, column = self.graph, self.rule.demand, None, self._column
        if isinstance(demand, AtMost):
            role, column = self._to_end, 2 - column
        elif isinstance(demand, OfKind) and demand.classes:
            role = self._type_role
        owners, others = facts[:0, 0], facts[:0]
        if role is not None:
            spans = graph.spans(facts[:, column], np.full(len(facts), role))
            owners, edges = spanned(np.minimum(spans, spans[:, :1] + most + 1))
            others = as_facts(facts[owners, column], role, graph.index.target[edges])
            differs = (others != facts[owners]).any(axis=1)
            owners, others = owners[differs], others[differs]
        alone = np.setdiff1d(np.arange(len(facts)), owners)
        return np.r_[owners, alone], np.vstack([others, facts[alone]])

    def empty_slots(self) -> pl.DataFrame:
        """The entities that have fewer facts than are required, as rows with a null end."""
        assert isinstance(self.rule.demand, AtLeast)
        lacking = self._obliged[self._counts(self._obliged) < self.rule.demand.count]
        facts = np.column_stack([lacking, np.full(len(lacking), self.row[0] // 2), lacking])
        open_end = "subject" if self.rule.end == A else "object"
        return self.graph.decode(facts).with_columns(pl.lit(None, pl.String).alias(open_end))

    @cached_property
    def _obliged(self) -> IntArray:
        """The entities within the scope, ascending."""
        if self.rule.node:
            return self.graph.entities.numbers([self.rule.node])
        return self._members(self.rule.body[0])

    @cached_property
    def _checked(self) -> IntArray:
        head, scope, demand = self.rule.head, self.rule.scope, self.rule.demand
        facts = self.graph.facts_of(self.row[0] // 2)
        for column, end in ((0, head.subject), (2, head.object)):
            if isinstance(end, Constant):
                is_type = column == 2 and self.row[0] == self._type_role
                allowed = self._meant(end.term, is_type=is_type)
                if is_type and isinstance(demand, OfKind) and demand.negated:
                    # Of two types that exclude each other, either may be the wrong one.
                    rivals = np.isin(facts[:, 2], self._under(demand.classes))
                    typed = np.isin(facts[:, 2], allowed)
                    facts = facts[typed | rivals & np.isin(facts[:, 0], facts[typed, 0])]
                else:
                    facts = facts[np.isin(facts[:, column], allowed)]
        if scope:
            facts = facts[np.isin(facts[:, 2 * (B in scope.arguments)], self._obliged)]
        return facts

    @cached_property
    def _violations(self) -> IntArray:
        demand = self.rule.demand
        if isinstance(demand, AtLeast) or not len(facts := self._checked):
            return self.graph.facts[:0]
        if isinstance(demand, AtMost):
            return facts[self._counts(facts[:, 2 - self._column]) > demand.count]
        terms = self.graph.sources(self._to_end ^ 1)
        failing = terms[~self._meet(demand, terms)]
        return facts[np.isin(facts[:, self._column], failing)]

    def _meet(self, demand: OfKind | Among | Within | Matches, terms: IntArray) -> BoolArray:
        entities = self.graph.entities
        if isinstance(demand, Among):
            listed = np.isin(terms, entities.numbers(list(demand.terms)))
            if numbers := [float(term) for term in demand.terms if re.match(NUMBER, term)]:
                scale, value = (each[terms] for each in entities.values)
                listed |= (scale == NUMBERS) & np.isin(value, numbers)
            return listed
        if isinstance(demand, Matches):
            table = entities.table[terms]
            fits = literal_text(table["term"], exact=True).str.contains(demand.pattern)
            return (fits & (table["kind"] != "blank")).to_numpy()
        if isinstance(demand, Within):
            scale, value = (each[terms] for each in entities.values)
            bounds = zip(demand.bounds, demand.values()["scale", "value"].rows(), strict=True)
            tests = [(scale == s) & _OPERATORS[sign](value, v) for (sign, _), (s, v) in bounds]
            return np.asarray(np.all(tests, axis=0))

        meets, kinds = np.zeros(len(terms), np.bool_), set(demand.kinds) - {UNTYPED}
        if kinds or demand.datatypes:
            test = pl.any_horizontal(has_datatype(demand.datatypes), *map(KINDS.__getitem__, kinds))
            meets |= entities.table[terms].with_columns(test=test)["test"].to_numpy()
        rows = types = terms[:0]
        if self._type_role is not None and (demand.classes or UNTYPED in demand.kinds):
            rows, edges = spanned(self.graph.spans(terms, np.full(len(terms), self._type_role)))
            types = self.graph.index.target[edges]
            meets[rows[np.isin(types, self._under(demand.classes))]] = True
        if UNTYPED in demand.kinds:
            telling = ~np.isin(types, entities.numbers(TOP_CLASSES))
            meets |= np.bincount(rows[telling], minlength=len(terms)) == 0
        return np.asarray(meets != demand.negated)

    def _members(self, scope: Atom) -> IntArray:
        graph = self.graph
        reverse = scope.arguments[0] not in (A, B)
        other = scope.arguments[not reverse]
        if (role := 2 * int(graph.relations.numbers([scope.relation])[0]) + reverse) < 0:
            return graph.facts[:0, 0]
        if not isinstance(other, Constant):
            return graph.sources(role)
        ends = self._meant(other.term, is_type=role == self._type_role)
        _, edges = spanned(graph.spans(ends, np.full(len(ends), role ^ 1)))
        return np.flatnonzero(np.bincount(graph.index.target[edges]))

    def _meant(self, term: str, *, is_type: bool) -> IntArray:
        """The term's number, if it has one; for a type, also those of its subclasses."""
        numbers = self._under([term]) if is_type else self.graph.entities.numbers([term])
        return numbers[numbers >= 0]

    def _under(self, classes: Iterable[str]) -> IntArray:
        return self.graph.entities.numbers(self.graph.taxonomy.under(classes))

    def _counts(self, entities: IntArray) -> IntArray:
        """How many terms stand at the demand's end, for each entity at the other."""
        return np.diff(self.graph.spans(entities, np.full(len(entities), self._to_end)))[:, 0]

    @cached_property
    def _type_role(self) -> int | None:
        number = int(self.graph.relations.numbers([self.graph.taxonomy.type_relation or ""])[0])
        return 2 * number if number >= 0 else None
