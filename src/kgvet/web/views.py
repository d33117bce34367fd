"""Terms, facts and rules as a reader sees them."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel

from kgvet.graph.fact import FACT
from kgvet.graph.names import Names
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule, WordKind

_WIKIDATA = r"(?:wdt?:)?([QP][1-9][0-9]*)"
Row = Mapping[str, Any]


class Term(BaseModel):
    term: str
    name: str
    description: str | None
    link: str | None
    """An http or https address, and never any other kind."""


class Fact(BaseModel):
    """An end is null where a constraint requires a fact that the graph lacks."""

    subject: Term | None
    relation: Term
    object: Term | None


class Word(BaseModel):
    kind: WordKind
    text: str


class RuleView(BaseModel):
    id: str
    text: str
    words: list[Word]
    effect: Literal["adds", "forbids", "requires"]


class Example(BaseModel):
    fact: Fact
    because: list[Fact]
    """The other facts that its rule rests on."""


class Views:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.term = lru_cache(1 << 16)(self._term)

    def fact(self, fact: Sequence[str | None]) -> Fact:
        subject, object_ = (None if end is None else self.term(end) for end in fact[::2])
        return Fact(subject=subject, relation=self.term(str(fact[1])), object=object_)

    def fact_in(self, row: Row) -> Fact:
        return self.fact([row[place] for place in FACT])

    def example(self, row: Row) -> Example:
        """From a row with a fact, and perhaps its `grounds`."""
        fact, grounds = self.fact_in(row), map(self.fact_in, row.get("grounds") or ())
        return Example(fact=fact, because=[each for each in grounds if each != fact])

    def with_rule(self, row: Row) -> dict[str, Any]:
        """The row with the fields of its `example`, and its `rule` if it has one."""
        return {**row, **dict(self.example(row)), "rule": row["rule"] and self.rule(row["rule"])}

    def rule(self, rule: Rule | str) -> RuleView:
        def spelt(kind: WordKind, text: str) -> str:
            if kind == "text":
                return text.replace("then not", "then it is false that")
            return text if kind == "variable" else self.term(text).name

        rule = parse_rule(rule) if isinstance(rule, str) else rule
        return RuleView(
            id=rule.id,
            text=str(rule),
            words=[Word(kind=kind, text=spelt(kind, text)) for kind, text in rule.words()],
            effect="forbids" if rule.negative else "requires" if rule.is_constraint else "adds",
        )

    def _term(self, term: str) -> Term:
        link = term if re.fullmatch(r"https?://\S+", term) else None
        if found := re.fullmatch(_WIKIDATA, term):
            link = f"https://www.wikidata.org/wiki/{'Property:' * (found[1][0] == 'P')}{found[1]}"
        name = self.names.name(term)
        name = name if term.startswith('"') else re.sub(r"(?<=\S)_+(?=\S)", " ", name)
        return Term(term=term, name=name, description=self.names.description(term), link=link)
