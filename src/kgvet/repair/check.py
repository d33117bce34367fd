"""The known facts that break constraints."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
import polars as pl

from kgvet.arrays import spanned
from kgvet.compute import IntArray
from kgvet.graph.building import edited, facts_of_relations
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph, as_facts, fact_table
from kgvet.repair.witnesses import WITNESS, witnesses_of
from kgvet.rules.atoms import Atom, variables
from kgvet.rules.checking import graph_for, violations
from kgvet.rules.constraint import A, B, Constraint
from kgvet.rules.demands import OfKind
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule

VIOLATIONS = pl.Schema(dict.fromkeys((*FACT, "rule", "id"), pl.String))
"""A fact, and a constraint that it breaks. A required fact that is missing has a null end."""

_FORBIDDEN = pl.Schema(dict.fromkeys((*FACT, "rule"), pl.String) | {"grounds": pl.List(WITNESS)})


def check(
    dump: Dump,
    constraints: Sequence[Rule],
    confirmed: Collection[Triple],
    earlier: Callable[[], Dump | None],
) -> pl.DataFrame:
    """`VIOLATIONS` less the `confirmed` facts, and whether each is `new` since an earlier dump."""
    found = all_violations(graph_for(dump, constraints), constraints)
    found = found.join(fact_table(confirmed), FACT, "anti", maintain_order="left")
    broken = _broken(constraints, found)
    if not broken or (last := earlier()) is None:
        return found.with_columns(new=pl.Series([True] * len(found), dtype=pl.Boolean))
    before = _keys(all_violations(graph_for(last, broken), broken)).with_columns(new=False)
    both = _keys(found).join(
        before, before.columns[:-1], "left", nulls_equal=True, maintain_order="left"
    )
    return found.with_columns(both["new"].fill_null(True))


def all_violations(graph: Graph, rules: Iterable[Rule]) -> pl.DataFrame:
    """`VIOLATIONS`, rule by rule."""
    frames = [VIOLATIONS.to_frame()]
    for rule in rules:
        if len(found := violations(rule, graph)):
            frames.append(found.with_columns(rule=pl.lit(str(rule)), id=pl.lit(rule.id)))
    return pl.concat(frames)


def forbidden(
    dump: Dump, rules: Sequence[Rule], added: pl.DataFrame, removed: pl.DataFrame
) -> pl.DataFrame:
    """The additions that break a `rule` once all changes are made, each with its `grounds`.

    So does one that turns a known fact next to it into a violation, as a new type can. Then that
    fact is its grounds.
    """
    used, types = set(added["relation"].unique()), dump.graph.taxonomy.type_relation
    rules = [rule for rule in rules if rule.negative and used & _read_by(rule, types)]
    if not rules:
        return pl.DataFrame(schema=_FORBIDDEN)
    graph = graph_for(dump, rules).covering(added)
    around, new, gone = _around(graph, rules, added), graph.encode(added), graph.encode(removed)
    after = edited(graph, around, new, gone)
    found = all_violations(after, rules)
    own, known = found.join(added, FACT, "semi"), found.join(added, FACT, "anti")
    if len(known):
        before = all_violations(edited(graph, around, new[:0], gone), _broken(rules, known))
        known = known.join(before, known.columns, "anti")
    own, known = (each.with_columns(witnesses_of(after, each)["grounds"]) for each in (own, known))
    causes = [own.select(_FORBIDDEN.names())]
    for (text,), rows in known.group_by("rule"):
        causes.append(_causes(parse_rule(text), rows, added))
    return pl.concat(causes)


def _broken(rules: Sequence[Rule], violations: pl.DataFrame) -> list[Rule]:
    texts = set(violations["rule"].unique())
    return [rule for rule in rules if str(rule) in texts]


def _read_by(rule: Rule, type_relation: str | None) -> set[str | None]:
    reads_types = isinstance(rule, Constraint) and isinstance(rule.demand, OfKind)
    return {*rule.relations, *[type_relation] * reads_types}


def _causes(rule: Rule, violations: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """The additions that are witnesses of new violations, or that bring those within a scope."""
    rows = violations.with_columns(broken=pl.concat_list(pl.struct(FACT)))
    grounds = rows.select("grounds", "broken").explode("grounds", empty_as_null=False)
    causes = [added.join(grounds.unnest("grounds"), FACT)]
    if isinstance(rule, Constraint) and isinstance(scope := rule.scope, Atom):
        end = "subject" if A in scope.arguments else "object"
        place = "subject" if scope.subject in (A, B) else "object"
        ends = rows.select(pl.col(end).alias(place), "broken")
        causes.append(added.filter(relation=scope.relation).join(ends, place))
    return pl.concat(causes).select(*FACT, rule=pl.lit(str(rule)), grounds="broken")


def _around(graph: Graph, rules: Sequence[Rule], added: pl.DataFrame) -> IntArray:
    """As many of the graph's facts as the rules can see from the additions."""
    near, far = {graph.taxonomy.type_relation or ""}, set[str]()
    for rule in rules:
        near |= rule.relations
        if not isinstance(rule, Constraint):
            ends = set(variables(rule.head))
            far |= {a.relation for a in rule.body + rule.exceptions if not ends & {*a.arguments}}
    index, entities = graph.index, np.unique(graph.encode(added)[:, ::2])
    owners, slots = spanned(index.entity_slots[entities[:, None] + np.arange(2)])
    wanted = np.isin(index.slot_role[slots] >> 1, graph.relations.numbers(sorted(near - far)))
    owners, slots = owners[wanted], slots[wanted]
    rows, edges = spanned(index.slot_edges[slots[:, None] + np.arange(2)])
    facts = as_facts(entities[owners[rows]], index.slot_role[slots[rows]], index.target[edges])
    return np.vstack([facts, facts_of_relations(graph, far)])


def _keys(violations: pl.DataFrame) -> pl.DataFrame:
    """A blank node's label means nothing in another dump, so such rows are only counted off."""
    ends = pl.col("subject", "object")
    masked = violations.select(*FACT, "id").with_columns(ends.str.replace("(?s)^_:.*", "_:"))
    return masked.with_columns(nth=pl.int_range(pl.len()).over(masked.columns))
