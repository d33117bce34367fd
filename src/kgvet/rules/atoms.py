"""The parts of a rule, and how each is spelt."""

import json
import re
from dataclasses import dataclass

from kgvet.graph.terms import IRI, NUMBER

BARE_RELATION = r"""[^\s()\[\]{}<>,"'¬][^\s()\[\]{}<>,"']*"""
STRING = r'"(?:[^"\\]|\\.)*"'
BRACKETED_IRI = r"<[^<>\s]+>"
DATATYPE = rf"\^\^(?:{BRACKETED_IRI}|\w+:\w+)"
TAGGED = rf"{STRING}(?:@[A-Za-z]+(?:-[A-Za-z0-9]+)*|{DATATYPE})"

AND, IMPLIES, NOT, ANY = "&", "=>", "not", "[any]"
"""The signs that rules are printed with. The grammar reads these, and some other spellings."""

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
"""Each comparison's operator, and the one that says the same with the sides swapped."""


@dataclass(frozen=True)
class Variable:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Constant:
    term: str

    def __str__(self) -> str:
        term = self.term
        if re.fullmatch(TAGGED, term):
            return term
        if re.fullmatch(IRI, term):
            return f"<{term}>"
        return term if re.fullmatch(NUMBER, term) else _quoted(term)


Argument = Variable | Constant


@dataclass(frozen=True)
class Atom:
    relation: str
    subject: Argument
    object: Argument

    @property
    def arguments(self) -> tuple[Argument, Argument]:
        return self.subject, self.object

    @property
    def constants(self) -> list[str]:
        return [end.term for end in self.arguments if isinstance(end, Constant)]

    def __str__(self) -> str:
        return f"{relation_text(self.relation)}({self.subject}, {self.object})"


@dataclass(frozen=True)
class Comparison:
    operator: str
    left: Argument
    right: Argument

    @property
    def arguments(self) -> tuple[Argument, Argument]:
        return self.left, self.right

    def mirrored(self) -> Comparison:
        return Comparison(MIRRORED[self.operator], self.right, self.left)

    def __str__(self) -> str:
        return f"{self.left} {self.operator} {self.right}"


def relation_text(relation: str) -> str:
    return relation if re.fullmatch(BARE_RELATION, relation) else _quoted(relation)


def variables(*conditions: Atom | Comparison) -> list[Variable]:
    """The distinct variables of the conditions, in order of appearance."""
    arguments = (argument for condition in conditions for argument in condition.arguments)
    return list(dict.fromkeys(a for a in arguments if isinstance(a, Variable)))


def _quoted(term: str) -> str:
    return json.dumps(term, ensure_ascii=False)
