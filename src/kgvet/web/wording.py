"""Terms, facts and rules as a reader sees them."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

from pydantic import BaseModel

from kgvet.graph.names import Names
from kgvet.rules.rule import Rule

_WIKIDATA = r"(?:wdt?:)?([QP][1-9][0-9]*)"
_VERB = r"(?i)(?:is|was|are|were|has|had|have|[a-z]+[^\Wsui]s)\b"
_PREPOSITION = r"(?i).*\b(?:of|in|at|by|to|from|on|for|with|as|after)$"


class Term(BaseModel):
    term: str
    name: str
    description: str | None
    link: str | None
    """An http or https address, and never any other kind."""


class Fact(BaseModel):
    subject: Term
    relation: Term
    object: Term
    verb: str
    """The relation as it reads between the two in a sentence."""


class Word(BaseModel):
    kind: Literal["text", "variable", "entity", "relation"]
    text: str


class RuleView(BaseModel):
    id: str
    text: str
    words: list[Word]


class Wording:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.term = cache(self._term)

    def fact(self, fact: Sequence[str]) -> Fact:
        subject, relation, object_ = map(self.term, fact[:3])
        return Fact(subject=subject, relation=relation, object=object_, verb=self._verb(fact[1]))

    def rule(self, rule: Rule) -> RuleView:
        spell: dict[str, Callable[[str], str]]
        spell = {"relation": self._verb, "entity": lambda term: self.term(term).name}
        spell["text"] = lambda text: text.replace("then not", "then it is false that")
        words = [Word(kind=kind, text=spell.get(kind, str)(text)) for kind, text in rule.words()]
        return RuleView(id=rule.id, text=str(rule), words=words)

    def _term(self, term: str) -> Term:
        link = term if re.fullmatch(r"https?://\S+", term) else None
        if found := re.fullmatch(_WIKIDATA, term):
            link = f"https://www.wikidata.org/wiki/{'Property:' * (found[1][0] == 'P')}{found[1]}"
        name = self.names.name(term)
        name = name if term.startswith('"') else re.sub(r"(?<=\S)_+(?=\S)", " ", name)
        return Term(term=term, name=name, description=self.names.description(term), link=link)

    def _verb(self, relation: str) -> str:
        """A guess by English grammar: "lives in", "is member of", "has spouse"."""
        name = self.term(relation).name
        name = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda found: f" {found[0].lower()}", name)
        if re.match(_VERB, name) or not name.isascii():
            return name
        return f"{'is' if re.match(_PREPOSITION, name) else 'has'} {name}"
