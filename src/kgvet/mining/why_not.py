"""Why a rule is not among the mined ones."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from kgvet.graph.graph import Graph
from kgvet.mining.constraints import FEWEST, OBEYED
from kgvet.mining.exceptions import LEAST_CONFIDENCE, by_chance
from kgvet.mining.negative import NEGATIVE_SHAPES
from kgvet.mining.recount import rescored
from kgvet.mining.shapes import MAX_REPEATS, closed_shapes, is_among, is_closed
from kgvet.mining.table import NEW
from kgvet.mining.thresholds import head_relations, least_values, left_out, meets_thresholds
from kgvet.rules.atoms import Constant, variables
from kgvet.rules.grounding import Grounding
from kgvet.rules.rule import Rule
from kgvet.rules.shape import Shape
from kgvet.settings import MOST_ATOMS, MiningSettings

_POSITIVE_FORMS = (
    f"No setting mines a rule of this form. A mined rule has up to {MOST_ATOMS} different atoms "
    "and no comparison. It is connected and closed: each variable is in two atoms or more. No "
    "atom has two constants, or one variable at both ends."
)
_NEGATIVE_FORMS = (
    "No setting mines a negative rule of this form. Its body must lead from one end of the head "
    "to the other in one or two steps, or compare a value of each end."
)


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
    used = graph.relations.numbers(sorted(rule.relations))
    if len(gone := np.intersect1d(left_out(graph, settings).relations, used)):
        return [f"{graph.relations[gone[0]]} is left out, as schema or by exclude_relations."]
    if rule.is_constraint:
        usual = (
            f"Only some forms of constraint are mined, each where {OBEYED:.0%} of {FEWEST} cases "
            "or more obey it. You can accept this one all the same."
        )
        return [usual if settings.constraints else "It is a constraint, and constraints is off."]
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

    plain = replace(rule, exceptions=())
    shorter = [str(other) for other in ([plain] if rule.exceptions else _sub_rules(rule))]
    improves = [str(plain) if rule.exceptions else None] + [None] * len(shorter)
    texts = pl.DataFrame(
        [[str(rule), *shorter], improves], {"rule": str, "improves": str}, orient="col"
    )
    table = rescored(graph, texts, settings.measure).with_columns(new=NEW)
    own = table.filter(rule=str(rule)).row(0, named=True)
    others = table.filter(pl.col("rule") != str(rule))
    least = least_values(graph, settings) | {"new": settings.min_new}
    if rule.exceptions:
        least["exception_confidence"] = settings.min_exception_confidence
    reasons += [
        f"Its {name.replace('new', 'number of new facts')} is {own[name]:.4g}, "
        f"and min_{name} is {value:g}."
        for name, value in least.items()
        if own[name] < value
    ]
    if rule.exceptions:
        reasons += _as_exception(own, others.row(0, named=True), mined, settings)
    rivals = others.filter(meets_thresholds(others, graph, settings))
    must_gain = settings.prune == "no_gain" or rule.exceptions
    unbeaten = rivals.filter(pl.col("score") + settings.min_gain >= own["score"])["rule"]
    if settings.scorers:  # The embedding that scored it may be gone, so this goes by elimination.
        last = [f"it gains nothing on {other}" for other in rivals["rule"] if must_gain]
        last += [f"it is not among the top_k={settings.top_k}"] * (settings.top_k == len(mined))
        if last and not reasons and not rule.exceptions:
            reasons.append(f"Scored with the embedding, {', or '.join(last)}.")
    else:
        if must_gain and len(unbeaten):
            reasons.append(
                f"Its {settings.measure} is no higher than that of its sub-rule {unbeaten[0]}"
                + (f", plus min_gain={settings.min_gain:g}." if settings.min_gain else ".")
            )
        if settings.top_k == len(mined) and own["score"] <= mined["score"][-1]:
            reasons.append(f"Its score, {own['score']:.4g}, is not in the top_k={len(mined)}.")
    if not reasons and rule.exceptions:
        reasons.append(
            "Its exception raises the score too little, or is not among the "
            f"max_exceptions={settings.max_exceptions} best of its kind that differ in effect."
        )
    if not reasons and settings.prune == "perfect" and (rivals["pca_confidence"] == 1).any():
        reasons.append("It only refines rules whose PCA confidence is 1 already.")
    return reasons or [
        "It meets the settings: time_limit ended the search, or the graph has changed since."
    ]


def _as_exception(
    own: dict[str, Any], plain: dict[str, Any], mined: pl.DataFrame, settings: MiningSettings
) -> Iterator[str]:
    if plain["rule"] not in mined["rule"]:
        yield f"It adds an exception to a rule that was not mined: {plain['rule']}."
    if plain["confidence"] < LEAST_CONFIDENCE:
        yield f"No exception is sought for a rule with a confidence below {LEAST_CONFIDENCE}."
    lost, removed = (plain[count] - own[count] for count in ("support", "body_size"))
    if lost > settings.exception_tolerance * plain["support"]:
        yield (
            f"Its exception removes {lost:,} of {plain['support']:,} known facts, and "
            f"exception_tolerance is {settings.exception_tolerance:g}."
        )
    elif (
        chance := by_chance(lost, removed, plain["support"], plain["body_size"])
    ) > settings.max_exception_chance:
        yield (
            f"A random exception does as well with probability {chance:.2g}, and "
            f"max_exception_chance is {settings.max_exception_chance:g}."
        )


def _outside_language(
    rule: Rule, settings: MiningSettings, type_relation: str | None
) -> Iterator[str]:
    """The rule's form is looked up among the shapes that the search itself goes through."""
    atoms, shape = (rule.head, *rule.body), Shape.of(rule)[0]
    if rule.bindings != settings.bindings:
        yield f"It has {rule.bindings} bindings, and the mined rules have {settings.bindings}."
    if len(atoms) > settings.max_atoms:
        yield f"It has {len(atoms)} atoms, and max_atoms is {settings.max_atoms}."
    if rule.negative and not settings.negative:
        yield "It is negative, and negative is off."
    if rule.exceptions and not settings.exceptions:
        yield "It has an exception, and exceptions is off."
    if len(rule.exceptions) > (not rule.negative):
        yield "Only positive rules are given an exception, and only one."
    with_constant = [a for a in atoms if any(isinstance(end, Constant) for end in a.arguments)]
    are_types = all(
        a.relation == type_relation and isinstance(a.object, Constant) for a in with_constant
    )
    if with_constant and not (settings.constants or (settings.types and are_types)):
        yield "It has a constant, and constants is off."

    longest = min(len(atoms), MOST_ATOMS)
    searched = NEGATIVE_SHAPES if rule.negative else closed_shapes(longest, True, rule.bindings)
    searched = [each for each in searched if len(each.comparisons) == len(shape.comparisons)]
    if rule.head in rule.body or not is_among(shape, searched):
        yield _NEGATIVE_FORMS if rule.negative else _POSITIVE_FORMS
    if max(Counter(atom.relation for atom in atoms).values()) > MAX_REPEATS:
        yield f"It has one relation more than {MAX_REPEATS} times."


def _sub_rules(rule: Rule) -> Iterator[Rule]:
    if len(rule.body) > 3 or rule.comparisons:
        return
    ends = Shape.of(rule)[0].atoms
    for size in range(1, len(rule.body)):
        for chosen in combinations(range(len(rule.body)), size):
            body = tuple(rule.body[atom] for atom in chosen)
            closed = is_closed((ends[0], *(ends[atom + 1] for atom in chosen)))
            if closed and set(variables(rule.head)) <= set(variables(*body)):
                yield replace(rule, body=body)
