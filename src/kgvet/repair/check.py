"""The known facts that break constraints."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
import polars as pl

from kgvet.arrays import spanned
from kgvet.graph.building import edited, facts_of_relations
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph, as_facts, fact_table
from kgvet.repair.witnesses import witnesses_of
from kgvet.rules.atoms import variables
from kgvet.rules.checking import graph_for, violations
from kgvet.rules.constraint import Constraint
from kgvet.rules.rule import Rule

VIOLATIONS = pl.Schema(dict.fromkeys((*FACT, "rule", "id"), pl.String))
"""A fact, and a constraint that it breaks. A required fact that is missing has a null end."""


def check(
    dump: Dump,
    constraints: Sequence[Rule],
    confirmed: Collection[Triple],
    earlier: Callable[[], Dump | None],
) -> pl.DataFrame:
    """`VIOLATIONS` less the `confirmed` facts, and whether each is `new` since an earlier dump."""
    found = all_violations(graph_for(dump, constraints), constraints)
    found = found.join(fact_table(confirmed), FACT, "anti", maintain_order="left")
    texts = set(found["rule"].unique())
    broken = [rule for rule in constraints if str(rule) in texts]
    if not broken or (last := earlier()) is None:
        return found.with_columns(new=pl.Series([True] * len(found), dtype=pl.Boolean))
    before = _keys(all_violations(graph_for(last, broken), broken)).with_columns(new=False)
    both = _keys(found).join(
        before, before.columns[:-1], "left", nulls_equal=True, maintain_order="left"
    )
    return found.with_columns(both["new"].fill_null(True))


def all_violations(graph: Graph, rules: Iterable[Rule]) -> pl.DataFrame:
    """`VIOLATIONS`, rule by rule."""
    parts = [VIOLATIONS.to_frame()]
    for rule in rules:
        if len(found := violations(rule, graph)):
            parts.append(found.with_columns(rule=pl.lit(str(rule)), id=pl.lit(rule.id)))
    return pl.concat(parts)


def forbidden(
    graph: Graph, rules: Sequence[Rule], added: pl.DataFrame, removed: pl.DataFrame
) -> pl.DataFrame:
    """The `VIOLATIONS` among the additions, once all of the changes are made; and with each, the
    `grounds` on which it breaks its rule."""
    heads = set(added["relation"].unique())
    rules = [rule for rule in rules if rule.negative and rule.head.relation in heads]
    if rules:
        graph = _around(graph.covering(added), rules, added, removed)
    found = all_violations(graph, rules).join(added, FACT, "semi")
    return found.with_columns(witnesses_of(graph, found)["grounds"])


def _around(
    graph: Graph, rules: Sequence[Rule], added: pl.DataFrame, removed: pl.DataFrame
) -> Graph:
    """As much of the patched graph as the rules can see from the additions."""
    near, far = {graph.taxonomy.type_relation or ""}, set[str]()
    for rule in rules:
        near |= rule.relations
        if not isinstance(rule, Constraint):
            ends = set(variables(rule.head))
            far |= {a.relation for a in rule.body + rule.exceptions if not ends & {*a.arguments}}
    new, index = graph.encode(added), graph.index
    entities = np.unique(new[:, ::2])
    owners, groups = spanned(index.entity_groups[entities[:, None] + np.arange(2)])
    wanted = np.isin(index.group_link[groups] >> 1, graph.relations.numbers(sorted(near - far)))
    owners, groups = owners[wanted], groups[wanted]
    rows, edges = spanned(index.group_edges[groups[:, None] + np.arange(2)])
    facts = as_facts(entities[owners[rows]], index.group_link[groups[rows]], index.target[edges])
    facts = np.vstack([facts, facts_of_relations(graph, far)])
    return edited(graph, facts, new, graph.encode(removed))


def _keys(violations: pl.DataFrame) -> pl.DataFrame:
    """A blank node's label means nothing in another dump, so such rows are only counted off."""
    ends = pl.col("subject", "object")
    masked = violations.select(*FACT, "id").with_columns(ends.str.replace("(?s)^_:.*", "_:"))
    return masked.with_columns(nth=pl.int_range(pl.len()).over(masked.columns))
