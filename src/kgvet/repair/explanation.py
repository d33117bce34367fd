"""All that the project knows about one fact."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph, fact_table
from kgvet.mining.recount import counted
from kgvet.repair.beliefs import Beliefs
from kgvet.rules.atoms import Atom, Constant, Variable
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.validation.verdicts import Answer, current, settled

_PATHS_SHOWN = 3


@dataclass(frozen=True)
class Reason:
    rule: Rule
    score: float
    paths: tuple[tuple[Triple, ...], ...]
    """Up to three ways in which its body yields the fact."""


@dataclass(frozen=True)
class Explanation:
    fact: Triple
    known: bool
    probability: float | None
    """Of being true. None for a new fact of which no verdict and no rule speaks."""
    basis: Literal["verdicts", "certificate", "rules", "audit"] | None
    """Where the probability comes from."""
    rules_for: tuple[Reason, ...]
    rules_against: tuple[Reason, ...]
    verdicts: tuple[Answer, ...]

    def in_words(self) -> str:
        where = "The graph has this fact" if self.known else "The graph lacks this fact"
        if self.probability is None:
            return f"{where}, and no rule yields it."
        if self.basis == "verdicts":
            return f"{where}. By the verdicts it is {'true' if self.probability else 'false'}."
        if self.basis == "certificate":
            change = "removal" if self.known else "addition"
            chance = f"it is true with probability {self.probability:.2f}"
            return f"{where}. Its {change} is certified, and {chance}."
        model = "the rules and the answers" if self.basis == "rules" else "how it fits the graph"
        return f"{where}. By {model}, it is true with probability {self.probability:.2f}."

    def as_dict(self) -> dict[str, object]:
        """For JSON."""
        sides = {"rules_for": self.rules_for, "rules_against": self.rules_against}
        reasons = {
            side: [
                {"id": r.rule.id, "rule": str(r.rule), "score": r.score, "paths": r.paths}
                for r in own
            ]
            for side, own in sides.items()
        }
        said = [
            {"verdict": a.verdict, "reviewer": a.reviewer, "time": a.time} for a in self.verdicts
        ]
        belief = {"known": self.known, "probability": self.probability, "basis": self.basis}
        return dict(zip(FACT, self.fact, strict=True)) | belief | reasons | {"verdicts": said}


def reasons_for(fact: Triple, beliefs: Beliefs) -> list[Reason]:
    """The stored rules that yield the fact, best first."""
    stored = beliefs.stored().filter(_could_yield(fact), head=fact[1])
    rules = ((parse_rule(text), score) for text, score in stored["rule", "score"].iter_rows())
    found = (Reason(rule, score, _paths(rule, fact, beliefs.graph)) for rule, score in rules)
    return [reason for reason in found if reason.paths]


def explain(fact: Triple, beliefs: Beliefs, certified: pl.DataFrame) -> Explanation:
    """`certified` is the fact's row of the patch, if it rests on a curation."""
    graph, reasons = beliefs.graph, reasons_for(fact, beliefs)
    numbered = graph.encode(fact_table([fact]))
    known = bool(graph.knows(numbered)[0])
    verdicts = tuple(answer for answer in current(beliefs.log.since(0)) if answer.fact == fact)

    probability: float | None = None
    basis: Literal["verdicts", "certificate", "rules", "audit"] | None = None
    if (verdict := settled(verdicts).get(fact)) is not None:
        probability, basis = float(verdict), "verdicts"
    elif len(certified):
        probability, basis = certified["probability"][0], "certificate"
        if (text := certified["rule"][0]) and text not in {str(each.rule) for each in reasons}:
            score, rule = counted(graph, pl.Series([text]))["confidence"][0], parse_rule(text)
            reasons.append(Reason(rule, score, _paths(rule, fact, graph)))
    elif known and (not reasons or any(reason.rule.negative for reason in reasons)):
        probability, basis = beliefs.audit(int(numbered[0, 1])).probability(fact), "audit"
    elif reasons:
        rules = beliefs.with_asked([reason.rule for reason in reasons])
        probability, basis = beliefs.of_rules(rules, fact).probability(fact), "rules"
    sides = (tuple(r for r in reasons if r.rule.negative == against) for against in (False, True))
    return Explanation(fact, known, probability, basis, next(sides), next(sides), verdicts)


def _could_yield(fact: Triple) -> pl.Expr:
    """Rules out heads with other constants, so that their rules need not be parsed."""
    a, b, subject, object_ = Variable("a"), Variable("b"), Constant(fact[0]), Constant(fact[2])
    heads = (f" {Atom(fact[1], x, y)}" for x in (a, subject) for y in (a, b, object_))
    return pl.any_horizontal(map(pl.col("rule").str.strip_suffix(" [any]").str.ends_with, heads))


def _paths(rule: Rule, fact: Triple, graph: Graph) -> tuple[tuple[Triple, ...], ...]:
    grounding = Grounding(rule, graph)
    numbered = grounding.graph.encode(fact_table([fact]))
    return tuple(
        grounding.witnesses(numbered[0], _PATHS_SHOWN) if grounding.yields(numbered)[0] else ()
    )
