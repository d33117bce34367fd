"""The rule type."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from kgvet.errors import KgvetError
from kgvet.rules.atoms import (
    AND,
    ANY,
    IMPLIES,
    NOT,
    Argument,
    Atom,
    Comparison,
    Constant,
    Variable,
    variables,
)
from kgvet.rules.canonical import canonical
from kgvet.settings import Bindings

MAX_CONDITIONS = 64
WordKind = Literal["text", "variable", "entity", "relation"]
Word = tuple[WordKind, str]


@dataclass(frozen=True)
class Rule:
    """body => head, held in its one spelling, so that equal rules compare equal.

    `str(rule)` is text that parses back to the same rule.
    """

    head: Atom
    body: tuple[Atom, ...]
    exceptions: tuple[Atom, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    negative: bool = False
    """Whether the rule concludes that its head is false."""
    bindings: Bindings = "distinct"
    """Whether two variables must stand for two entities, or may stand for any."""

    def __post_init__(self) -> None:
        self._check()
        head, conditions = canonical(self.head, (self.body, self.exceptions, self.comparisons))
        fields = ("head", "body", "exceptions", "comparisons")
        for name, value in zip(fields, (head, *conditions), strict=True):
            object.__setattr__(self, name, value)

    def _check(self) -> None:
        if not self.body:
            raise KgvetError("a rule needs an atom in its body that is not negated.")
        if len(self.body) + len(self.exceptions) + len(self.comparisons) > MAX_CONDITIONS:
            raise KgvetError(f"a rule's body has at most {MAX_CONDITIONS} parts.")
        bound = variables(*self.body)
        dependent: list[Atom | Comparison] = [self.head, *self.exceptions, *self.comparisons]
        for each in dependent:
            for variable in variables(each):
                if variable not in bound:
                    raise KgvetError(
                        f"the rule is unsafe: nothing binds the variable {variable} of {each}.\n"
                        "Use it in a body atom that is not negated, or put it in quotes if it is "
                        "a constant."
                    )

    @property
    def id(self) -> str:
        return rule_id(str(self))

    def __str__(self) -> str:
        exceptions = (f"{NOT} {atom}" for atom in self.exceptions)
        body = f" {AND} ".join(map(str, (*self.body, *exceptions, *self.comparisons)))
        head = f"{NOT} {self.head}" if self.negative else self.head
        return f"{body} {IMPLIES} {head}" + (f" {ANY}" if self.bindings == "any" else "")

    @property
    def is_constraint(self) -> bool:
        """Whether it only judges what a graph holds, as when it denies an atom of its own body."""
        return self.negative and self.head in self.body

    @property
    def forbids(self) -> bool:
        """Whether a graph can break it, as it can a negative rule or a constraint."""
        return self.negative or self.is_constraint

    @property
    def relations(self) -> set[str]:
        return {atom.relation for atom in (self.head, *self.body, *self.exceptions)}

    @property
    def as_subclass(self) -> tuple[str, str] | None:
        """C and D, if the rule has the form r(a, "C") => r(a, "D")."""
        if len(self.body) != 1 or self.negative or self.exceptions or self.comparisons:
            return None
        match self.body[0], self.head:
            case Atom(r, Variable(), Constant(child)), Atom(s, Variable(), Constant(parent)):
                return (child, parent) if r == s else None
        return None

    def with_terms(self, term: Callable[[str, str], str]) -> Rule:
        """With each term replaced by what `term("relation" or "entity", old)` gives."""
        return with_terms(self, term)

    def words(self) -> Iterator[Word]:
        """The rule as a sentence, in parts. An entity or a relation is given as its term."""
        start = "it never holds that " if self.is_constraint else "if "
        for at, condition in enumerate(self.body + self.comparisons):
            yield from (("text", " and " if at else start), *condition_words(condition))
        if not self.is_constraint:
            yield "text", ", then not " if self.negative else ", then "
            yield from condition_words(self.head)
        for at, atom in enumerate(self.exceptions):
            yield from (("text", " or " if at else ", unless "), *condition_words(atom))

    def in_words(self, name: Callable[[str], str] = str) -> str:
        """The rule as a sentence, with `name` giving each term's name."""
        spell: dict[str, Callable[[str], str]]
        spell = {"entity": name, "relation": lambda term: f"–{name(term)}→"}
        return "".join(spell.get(kind, str)(text) for kind, text in self.words())


def with_terms[Kind: Rule](rule: Kind, term: Callable[[str, str], str]) -> Kind:
    """The rule with the terms of its atoms and comparisons replaced, as `Rule.with_terms` says."""

    def argument(old: Argument) -> Argument:
        return Constant(term("entity", old.term)) if isinstance(old, Constant) else old

    def atom(old: Atom) -> Atom:
        return Atom(term("relation", old.relation), *map(argument, old.arguments))

    return replace(
        rule,
        head=atom(rule.head),
        body=tuple(map(atom, rule.body)),
        exceptions=tuple(map(atom, rule.exceptions)),
        comparisons=tuple(
            Comparison(c.operator, *map(argument, c.arguments)) for c in rule.comparisons
        ),
    )


def condition_words(condition: Atom | Comparison) -> list[Word]:
    first, second = map(_word, condition.arguments)
    role: Word = (
        ("relation", condition.relation)
        if isinstance(condition, Atom)
        else ("text", condition.operator)
    )
    return [first, ("text", " "), role, ("text", " "), second]


def _word(argument: Argument) -> Word:
    if isinstance(argument, Constant):
        return "entity", argument.term
    return ("text", "something") if argument.name == "_" else ("variable", argument.name.upper())


def rule_id(text: str) -> str:
    """The stable id of the rule that prints as `text`."""
    return hashlib.blake2s(text.encode(), digest_size=6).hexdigest()
