"""Why a rule is not among the mined ones."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import polars as pl

from kgvet.graph.graph import Graph
from kgvet.mining.search import head_relations, min_support
from kgvet.mining.shapes import MAX_REPEATS, is_closed
from kgvet.mining.table import rescored
from kgvet.rules.atoms import Constant, variables
from kgvet.rules.grounding import Grounding
from kgvet.rules.rule import Rule
from kgvet.rules.shape import Shape
from kgvet.settings import MiningSettings


def why_not(
    rule: Rule,
    graph: Graph,
    mined: pl.DataFrame,
    settings: MiningSettings,
    type_relation: str | None,
) -> list[str]:
    """Every reason that holds, each as a sentence. None if the rule was mined."""
    if str(rule) in mined["rule"]:
        return []
    if (relation := graph.relations.numbers([rule.head.relation])[0]) < 0:
        return ["The graph has no fact of its head relation."]
    reasons = [*_outside_language(rule, settings, type_relation)]
    if relation not in head_relations(graph, settings):
        reasons.append("Its head relation is left out by heads or exclude_heads.")
    alone = Grounding(Rule(rule.head, (rule.head,), bindings="any"), graph)
    if (size := len(alone.instances())) < settings.min_head_size:
        reasons.append(f"Its head has {size} facts, and min_head_size is {settings.min_head_size}.")
    if rule.negative:
        return reasons or [
            "It covers too few counter-examples beyond those of the negative rules that were kept, "
            f"or contradicts more than max_contradicted={settings.max_contradicted:g} of the facts "
            "that it could apply to."
        ]

    shorter = [str(sub_rule) for sub_rule in _sub_rules(rule)]
    table = rescored(graph, pl.Series([str(rule), *shorter]), settings.measure)
    own = table.filter(rule=str(rule)).row(0, named=True)
    least = {
        name: getattr(settings, f"min_{name}")
        for name in ("head_coverage", "confidence", "pca_confidence")
    }
    least = {"support": min_support(graph, settings), **least}
    reasons += [
        f"Its {name} is {own[name]:.4g}, and min_{name} is {value:g}."
        for name, value in least.items()
        if own[name] < value
    ]
    rivals = table.filter(
        pl.col("rule").is_in(shorter), *(pl.col(k) >= v for k, v in least.items())
    )
    if settings.prune == "no_gain" and len(
        better := rivals.filter(pl.col("score") >= own["score"])
    ):
        reasons.append(
            f"Its {settings.measure} is no higher than that of its sub-rule {better['rule'][0]}."
        )
    if settings.top_k == len(mined) and own["score"] <= mined["score"][-1]:
        reasons.append(f"Its score of {own['score']:.4g} is not among the top_k={settings.top_k}.")
    if not reasons and settings.prune == "perfect" and (rivals["pca_confidence"] == 1).any():
        reasons.append("It only refines rules whose PCA confidence is 1 already.")
    return reasons or [
        "It meets the settings: time_limit ended the search, or the graph has changed since."
    ]


def _outside_language(
    rule: Rule, settings: MiningSettings, type_relation: str | None
) -> Iterator[str]:
    atoms, shape = (rule.head, *rule.body), Shape.of(rule)[0]
    if rule.bindings != settings.bindings:
        yield f"It has {rule.bindings} bindings, and the mined rules have {settings.bindings}."
    if len(atoms) > settings.max_atoms:
        yield f"It has {len(atoms)} atoms, and max_atoms is {settings.max_atoms}."
    if rule.negative and not settings.negative:
        yield "It is negative, and negative is off."
    if rule.exceptions:
        yield "Rules with exceptions are not mined."
    if rule.comparisons and not rule.negative:
        yield "Comparisons are mined only in negative rules."
    with_constant = [
        atom for atom in atoms if len(variables(atom)) < 2 and atom.subject != atom.object
    ]
    are_types = all(
        a.relation == type_relation and isinstance(a.object, Constant) for a in with_constant
    )
    if with_constant and not (settings.constants or (settings.types and are_types)):
        yield "It has a constant, and constants is off."
    if any(atom.subject == atom.object or not variables(atom) for atom in atoms):
        yield "It has an atom with one term at both ends, or with no variable."
    if not rule.comparisons and not is_closed(shape.atoms):
        yield "It is not closed: a variable occurs in only one atom."
    if not _is_connected(rule):
        yield "Its atoms do not all connect to the head."
    if rule.head in rule.body:
        yield "Its head is in its body."
    if max(Counter(atom.relation for atom in atoms).values()) > MAX_REPEATS:
        yield f"It has one relation more than {MAX_REPEATS} times."


def _is_connected(rule: Rule) -> bool:
    reached = set(variables(rule.head))
    for _ in rule.body:
        reached.update(variables(*(a for a in rule.body if reached.intersection(a.arguments))))
    return reached >= set(variables(*rule.body))


def _sub_rules(rule: Rule) -> Iterator[Rule]:
    if len(rule.body) > 3 or rule.exceptions or rule.comparisons:
        return
    ends = Shape.of(rule)[0].atoms
    for size in range(1, len(rule.body)):
        for chosen in combinations(range(len(rule.body)), size):
            body = tuple(rule.body[atom] for atom in chosen)
            closed = is_closed((ends[0], *(ends[atom + 1] for atom in chosen)))
            if closed and set(variables(rule.head)) <= set(variables(*body)):
                yield replace(rule, body=body)
