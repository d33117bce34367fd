"""All that the project knows about one fact."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph, fact_table
from kgvet.mining.recount import counted
from kgvet.rules.atoms import Atom, Constant, Variable
from kgvet.rules.checking import ground
from kgvet.rules.parser import has_head_among, parse_rule
from kgvet.rules.rule import Rule
from kgvet.validation.belief import Belief
from kgvet.validation.verdicts import Answer, settled

_PATHS_SHOWN = 3


@dataclass(frozen=True)
class Reason:
    rule: Rule
    score: float
    paths: tuple[tuple[Triple, ...], ...]
    """Up to three ways in which its body yields the fact."""

    def as_dict(self) -> dict[str, object]:
        return {
            "id": self.rule.id,
            "rule": str(self.rule),
            "score": self.score,
            "paths": self.paths,
        }


@dataclass(frozen=True)
class Explanation:
    fact: Triple
    known: bool
    probability: float
    """Of being true."""
    basis: Literal["verdicts", "certificate", "rules"]
    """Whether the verdicts settle it, or a certificate covers its change, or neither."""
    rules_for: tuple[Reason, ...]
    rules_against: tuple[Reason, ...]
    verdicts: tuple[Answer, ...]
    reason: Reason | None
    """The model's best rule for a new fact, or against a known one, whether it is stored or not."""
    opinions: Mapping[str, float] = field(default_factory=dict)
    """The probability that each judge gave it."""

    def in_words(self) -> str:
        where = "The graph has this fact" if self.known else "The graph lacks this fact"
        chance = f"it is true with probability {self.probability:.2f}"
        if self.basis == "verdicts":
            return f"{where}. By the verdicts it is {'true' if self.probability else 'false'}."
        if self.basis == "certificate":
            change = "removal" if self.known else "addition"
            return f"{where}. Its {change} is certified, and {chance}."
        grounds = "the rules, the opinions" if self.opinions else "the rules"
        words = f"{where}. By {grounds} and the answers, {chance}."
        if self.known and self.probability < 0.5 and not self.rules_against:
            words += " No rule denies it, but it is unlike the relation's other facts."
        return words

    def as_dict(self) -> dict[str, object]:
        """For JSON."""
        sides = {"rules_for": self.rules_for, "rules_against": self.rules_against}
        reasons: dict[str, object] = {
            side: [reason.as_dict() for reason in own] for side, own in sides.items()
        }
        reasons["reason"] = self.reason and self.reason.as_dict()
        said = [
            {"verdict": a.verdict, "reviewer": a.reviewer, "time": a.time} for a in self.verdicts
        ]
        heard = {"verdicts": said, "opinions": dict(self.opinions)}
        belief = {"known": self.known, "probability": self.probability, "basis": self.basis}
        return dict(zip(FACT, self.fact, strict=True)) | belief | reasons | heard


def reasons_for(fact: Triple, graph: Graph, stored: pl.DataFrame) -> list[Reason]:
    """The `stored` rules that yield the fact, best first."""
    catches = pl.col("constraint") & pl.col("negative") & (pl.col("body_size") > 0)
    stored = stored.filter(_could_yield(fact) | catches, head=fact[1])
    scores = stored.select("rule", pl.when(catches).then("confidence").otherwise("score"))
    rules = ((parse_rule(text), score) for text, score in scores.iter_rows())
    found = (Reason(rule, score, _paths(rule, fact, graph)) for rule, score in rules)
    return [reason for reason in found if reason.paths]


def explain(
    fact: Triple,
    belief: Belief,
    stored: pl.DataFrame,
    off: Collection[str],
    certified: pl.DataFrame,
) -> Explanation:
    """`certified` is the fact's row of the patch, if it rests on a certificate or a curation."""
    model, graph = belief.model, belief.model.graph
    reasons, rows = reasons_for(fact, graph, stored), model.appraise_table(fact_table([fact]))
    verdicts = tuple(answer for answer in belief.answers() if answer.fact == fact)

    basis: Literal["verdicts", "certificate", "rules"] = "rules"
    probability = float(belief.of(rows)[0])
    if (verdict := settled(verdicts).get(fact)) is not None:
        probability, basis = float(verdict), "verdicts"
    elif len(certified):
        probability, basis = certified["probability"][0], "certificate"

    best, text = None, (len(certified) and certified["rule"][0]) or model.rules(rows)[0]
    if text and text not in off:
        best = next((each for each in reasons if str(each.rule) == text), None)
        if best is None:
            score, rule = counted(graph, pl.Series([text]))["confidence"][0], parse_rule(text)
            best = Reason(rule, score, _paths(rule, fact, graph))
            reasons += [best] * (basis == "certificate" or not reasons)
    reasons.sort(key=lambda reason: -reason.score)
    for_it, against = (tuple(r for r in reasons if r.rule.negative == n) for n in (False, True))
    known = bool(rows.known[0])
    return Explanation(fact, known, probability, basis, for_it, against, verdicts, best)


def _could_yield(fact: Triple) -> pl.Expr:
    """Rules out heads with other constants, so that their rules need not be parsed."""
    a, b, subject, object_ = Variable("a"), Variable("b"), Constant(fact[0]), Constant(fact[2])
    heads = (Atom(fact[1], x, y) for x in (a, subject) for y in (a, b, object_))
    return has_head_among(pl.col("rule"), heads)


def _paths(rule: Rule, fact: Triple, graph: Graph) -> tuple[tuple[Triple, ...], ...]:
    grounding = ground(rule, graph)
    numbered = grounding.graph.encode(fact_table([fact]))
    return tuple(
        grounding.witnesses(numbered[0], _PATHS_SHOWN) if grounding.yields(numbered)[0] else ()
    )
