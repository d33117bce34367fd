"""The facts that follow from the rules which a person accepted."""

from collections.abc import Callable, Sequence

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.building import edited, facts_of_relations
from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph
from kgvet.repair.witnesses import WITNESS, witnesses_of
from kgvet.rules.grounding import Grounding
from kgvet.rules.rule import Rule

MAX_ENTAILED = 5_000_000
ENTAILED = pl.Schema(
    dict.fromkeys((*FACT, "action", "rule", "witnesses"), pl.String) | {"grounds": pl.List(WITNESS)}
)
"""The `grounds` are the facts that `witnesses` spells."""

Admission = Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame]
"""Gives those of some new facts that may be added, beside those that are entailed so far."""


def entailed(
    graph: Graph, rules: Sequence[Rule], changes: pl.DataFrame, admitted: Admission
) -> pl.DataFrame:
    """The fixed point of the rules on the graph, once that has the `changes` made to it.

    A fact that is not `admitted` entails nothing further. A rule with an exception waits until the
    others have nothing to add. Each row's witnesses were there before it, so no reason is circular.
    """
    found, graph = ENTAILED.to_frame(), _patched(graph, rules, changes)
    due, refused = set(rules), found.select(FACT)
    while due:
        turn = _next_turn([rule for rule in rules if rule in due], rules)
        due -= set(turn)
        new = pl.concat(_new_facts(graph, rule) for rule in turn)
        new = new.unique(FACT, keep="first", maintain_order=True).join(refused, FACT, "anti")
        if len(found) + len(new) > MAX_ENTAILED:
            raise KgvetError(
                f"the accepted rules entail more than {MAX_ENTAILED:,} facts.\n"
                f"Reopen the one that adds most: kgvet reopen {_largest(new, turn).id}"
            )
        taken = admitted(new, found) if len(new) else new
        refused = pl.concat([refused, new.select(FACT).join(taken, FACT, "anti")])
        if len(taken):
            found = pl.concat([found, taken.with_columns(witnesses_of(graph, taken))])
            graph = edited(graph, graph.facts, graph.encode(taken))
            grown = set(taken["relation"].unique())
            due |= {rule for rule in rules if any(atom.relation in grown for atom in rule.body)}
    return found


def _next_turn(due: Sequence[Rule], rules: Sequence[Rule]) -> Sequence[Rule]:
    """The rules without exceptions; else one whose exceptions no other due rule can bring about.

    Where each of them could, the one that was accepted first has its way.
    """

    def is_settled(rule: Rule) -> bool:
        growing, size = {other.head.relation for other in due if other != rule}, 0
        while size < (size := len(growing)):
            growing |= {r.head.relation for r in rules if {a.relation for a in r.body} & growing}
        return not any(atom.relation in growing for atom in rule.exceptions)

    return [rule for rule in due if not rule.exceptions] or [next(filter(is_settled, due), due[0])]


def _patched(graph: Graph, rules: Sequence[Rule], changes: pl.DataFrame) -> Graph:
    """Only the rules' relations, with numbers for all of the rules' terms."""
    relations = sorted({each for rule in rules for each in rule.relations})
    constants = [term for rule in rules for term in rule.head.constants]
    changes = changes.filter(pl.col("relation").is_in(relations))
    graph = graph.including(constants, relations).covering(changes)
    added, removed = (graph.encode(changes.filter(action=each)) for each in ("add", "remove"))
    return edited(graph, facts_of_relations(graph, relations), added, removed)


def _new_facts(graph: Graph, rule: Rule) -> pl.DataFrame:
    """No literal is a subject, and no type is a class without a name."""
    facts, sizes = graph.facts[:0], graph.relation_sizes
    if sizes[graph.relations.numbers([atom.relation for atom in rule.body])].all():
        facts = Grounding(rule, graph).instances()
    new = graph.decode(facts[~graph.knows(facts)])
    is_type = rule.head.relation == graph.taxonomy.type_relation
    odd = pl.col("subject").str.starts_with('"') | pl.col("object").str.starts_with("_:") & is_type
    return new.filter(~odd).with_columns(action=pl.lit("add"), rule=pl.lit(str(rule)))


def _largest(new: pl.DataFrame, rules: Sequence[Rule]) -> Rule:
    text = new["rule"].mode()[0]
    return next(rule for rule in rules if str(rule) == text)
