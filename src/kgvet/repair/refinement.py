"""Learns, for a rule that is partly right, the one further atom that best tells when."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import cast

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.fact import FACT
from kgvet.mining.effects import exception_effects, places
from kgvet.rules.atoms import Argument, Atom, Constant, variables
from kgvet.rules.grounding import Grounding
from kgvet.rules.rule import Rule
from kgvet.rules.sampling import Sample
from kgvet.validation.pool import Pool
from kgvet.validation.review import Review
from kgvet.validation.validator import Estimate

_SAMPLE, _SHORTLIST = 4000, 25
_FOR_A_VERDICT = 3.0
"""A verdict weighs more than a prediction, since it also speaks for the facts that are like it."""

_LEAST_KEPT, _LEAST_DROPPED, _LEAST_GAIN = 0.5, 0.03, 0.02
_FOR_A_TYPE, _FOR_A_CONSTANT_SUBJECT = 1.05, 0.8
"""A type is the easiest atom to read. `language("Mauritius", b)` is an odd way to list values."""


@dataclass(frozen=True, eq=False)
class Refinement:
    rule: Rule
    improves: Rule
    before: Estimate
    """The true confidence of the rule that it improves."""
    after: Estimate
    kept: pl.DataFrame
    """The predictions for the instances that remain, the surest first."""
    dropped: pl.DataFrame
    """The predictions for the dropped instances, the most surely wrong first."""

    @property
    def gain(self) -> float:
        return cast(float, self.after.confidence) - cast(float, self.before.confidence)

    def as_dict(self) -> dict[str, object]:
        """For JSON. The instances are only counted."""
        rules = {"id": self.rule.id, "rule": str(self.rule), "improves": str(self.improves)}
        estimates = {"before": asdict(self.before), "after": asdict(self.after), "gain": self.gain}
        return rules | estimates | {"kept": len(self.kept), "dropped": len(self.dropped)}


def refine(
    grounding: Grounding, review_of: Callable[[Pool, bool], Review], type_relation: str | None
) -> Refinement | None:
    """None if no atom does better than the best of as many random ones would.

    `review_of` opens a review of a rule's instances, and is told whether the rule is a refined one.
    """
    pool, rule = Pool.of_rule(grounding), grounding.rule
    review, rng = review_of(pool, False), np.random.default_rng(0)
    table = review.predictions()
    right, answered = table["probability"].to_numpy(), table["verdict"].is_not_null().to_numpy()
    right = 1 - right if rule.negative else right
    at = np.argsort(rng.random(len(table)) - answered)[:_SAMPLE]
    facts, weights = pool.facts[at], np.where(answered[at], _FOR_A_VERDICT, 1.0)

    shortlist, tried = _shortlist(grounding, facts, right[at], weights, rng)
    best, most = None, np.sqrt(2 * np.log(tried + 1) + 3)
    for refined, atom in shortlist:
        keeps = Grounding(refined, pool.graph).yields(facts)
        worth = _contrast(keeps, right[at], weights)
        worth *= _FOR_A_TYPE if atom.relation == type_relation else 1
        worth *= _FOR_A_CONSTANT_SUBJECT if isinstance(atom.subject, Constant) else 1
        if worth > most:
            best, most = refined, worth
    if best is None:
        return None

    narrowed = Pool.of_rule(Grounding(best, pool.graph))
    again = review_of(narrowed, True)
    kept = again.predictions().sort("probability", *FACT, descending=not rule.negative)
    dropped = table.join(kept, FACT, "anti").sort("probability", *FACT, descending=rule.negative)
    found = Refinement(best, rule, review.estimate(), again.estimate(), kept, dropped)
    return found if found.gain >= _LEAST_GAIN else None


def _contrast(keeps: BoolArray, right: FloatArray, weights: FloatArray) -> float:
    """How much more often the kept instances are right, in standard errors of a random split."""
    share = keeps.mean()
    if right[keeps].sum() < _LEAST_KEPT * right.sum() or not 0 < share <= 1 - _LEAST_DROPPED:
        return 0.0
    residuals = weights * (right - np.average(right, weights=weights))
    return float(
        residuals[keeps].sum() / np.sqrt(share * (1 - share) * residuals @ residuals + 1e-9)
    )


def _shortlist(
    grounding: Grounding,
    facts: IntArray,
    right: FloatArray,
    weights: FloatArray,
    rng: np.random.Generator,
) -> tuple[list[tuple[Rule, Atom]], int]:
    """The likeliest refinements with their new atoms, and of how many they are the best.

    All atoms are counted at once, on instances that are drawn as right or wrong by their chances.
    """
    copies = np.repeat(np.arange(len(facts)), np.ceil(weights * _SAMPLE / len(facts)).astype(int))
    is_right = rng.random(len(copies)) < right[copies]
    rule, shortlist, tried = grounding.rule, [], 0
    # An exception must mostly hold for wrong instances, and a further condition for right ones.
    for negated, meant in ((True, ~is_right), (False, is_right)):
        sample = Sample(np.zeros(len(copies), np.int32), facts[copies, ::2], ~meant)
        least = (_LEAST_DROPPED if negated else _LEAST_KEPT) * meant.sum()
        bounds, halt = np.array([[max(int(least), 1), len(copies)]]), np.zeros(1, np.bool_)
        atoms = exception_effects(
            grounding.graph, grounding.shape, grounding.row[None], sample, bounds, halt
        )
        size = pl.col("new") + pl.col("known")
        contrast = (pl.col("new") - meant.mean() * size) / (size * (len(copies) + 1 - size)).sqrt()
        atoms = atoms.sort(-contrast, "place", "role", "constant")
        tried += atoms["effect"].n_unique()
        for _, atom in zip(range(_SHORTLIST), _atoms(grounding, atoms), strict=False):
            if negated:
                shortlist.append((replace(rule, exceptions=(*rule.exceptions, atom)), atom))
            else:
                shortlist.append((replace(rule, body=(*rule.body, atom)), atom))
    return shortlist, tried


def _atoms(grounding: Grounding, table: pl.DataFrame) -> Iterator[Atom]:
    """Less those that only ask whether the graph has the head already."""
    rule, graph, ends = grounding.rule, grounding.graph, places(grounding.shape)
    names = variables(rule.head, *rule.body)
    for place, role, constant in table.select("place", "role", "constant").iter_rows():
        x, y = ends[place]
        pair: list[Argument] = [
            names[x],
            names[y] if y >= 0 else Constant(graph.entities[constant]),
        ]
        atom = Atom(graph.relations[role >> 1], *(pair[::-1] if role & 1 else pair))
        shared = atom.subject == rule.head.subject, atom.object == rule.head.object
        if atom.relation != rule.head.relation or not (all(shared) or (y < 0 and any(shared))):
            yield atom
