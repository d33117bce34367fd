"""The rule type."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from kgvet.errors import KgvetError
from kgvet.rules.atoms import Argument, Atom, Comparison, Constant, Variable, variables
from kgvet.rules.canonical import canonical
from kgvet.settings import Bindings

MAX_PARTS = 64
WordKind = Literal["text", "variable", "entity", "relation"]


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
        head, parts = canonical(self.head, (self.body, self.exceptions, self.comparisons))
        fields = ("head", "body", "exceptions", "comparisons")
        for name, value in zip(fields, (head, *parts), strict=True):
            object.__setattr__(self, name, value)

    def _check(self) -> None:
        if not self.body:
            raise KgvetError("a rule needs an atom in its body that is not negated.")
        if len(self.body) + len(self.exceptions) + len(self.comparisons) > MAX_PARTS:
            raise KgvetError(f"a rule's body has at most {MAX_PARTS} parts.")
        bound = variables(*self.body)
        dependent: list[Atom | Comparison] = [self.head, *self.exceptions, *self.comparisons]
        for part in dependent:
            for variable in variables(part):
                if variable not in bound:
                    raise KgvetError(
                        f"the rule is unsafe: nothing binds the variable {variable} of {part}.\n"
                        "Use it in a body atom that is not negated, or put it in quotes if it is "
                        "a constant."
                    )

    @property
    def id(self) -> str:
        return rule_id(str(self))

    def __str__(self) -> str:
        exceptions = (f"not {atom}" for atom in self.exceptions)
        body = " & ".join(map(str, (*self.body, *exceptions, *self.comparisons)))
        head = f"not {self.head}" if self.negative else self.head
        return f"{body} => {head}{' [any]' if self.bindings == 'any' else ''}"

    def with_terms(self, term: Callable[[str, str], str]) -> "Rule":
        """With each term replaced by what `term("relation" or "entity", old)` gives."""

        def argument(old: Argument) -> Argument:
            return Constant(term("entity", old.term)) if isinstance(old, Constant) else old

        def atom(old: Atom) -> Atom:
            return Atom(term("relation", old.relation), *map(argument, old.arguments))

        return replace(
            self,
            head=atom(self.head),
            body=tuple(map(atom, self.body)),
            exceptions=tuple(map(atom, self.exceptions)),
            comparisons=tuple(
                Comparison(c.operator, *map(argument, c.arguments)) for c in self.comparisons
            ),
        )

    def words(self) -> Iterator[tuple[WordKind, str]]:
        """The rule as a sentence, in parts. An entity or a relation is given as its term."""
        parts: list[tuple[str, Atom | Comparison]] = [
            *(
                (" and " if at else "if ", part)
                for at, part in enumerate(self.body + self.comparisons)
            ),
            (", then not " if self.negative else ", then ", self.head),
            *((" or " if at else ", unless ", atom) for at, atom in enumerate(self.exceptions)),
        ]
        for lead, part in parts:
            first, second = map(_word, part.arguments)
            yield from (("text", lead), first, ("text", " "))
            yield ("relation", part.relation) if isinstance(part, Atom) else ("text", part.operator)
            yield from (("text", " "), second)

    def in_words(self, name: Callable[[str], str] = str) -> str:
        """The rule as a sentence, with `name` giving each term's name."""
        spell: dict[str, Callable[[str], str]]
        spell = {"entity": name, "relation": lambda term: f"–{name(term)}→"}
        return "".join(spell.get(kind, str)(text) for kind, text in self.words())


def _word(argument: Argument) -> tuple[WordKind, str]:
    if isinstance(argument, Variable):
        return "variable", argument.name.upper()
    return "entity", argument.term


def rule_id(text: str) -> str:
    """The stable id of the rule that prints as `text`."""
    return hashlib.blake2s(text.encode(), digest_size=6).hexdigest()
