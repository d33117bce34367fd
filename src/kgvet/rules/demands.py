"""What a constraint can demand of one end of a relation's facts, and how each demand is spelt."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from kgvet.errors import KgvetError, suggestion
from kgvet.graph.datatypes import KINDS
from kgvet.graph.terms import NO_SCALE, typed
from kgvet.rules.atoms import AND, Constant
from kgvet.rules.rule import Word

UNTYPED = "untyped"
_KIND_WORDS = {
    "iri": "an entity",
    "blank": "a blank node",
    "literal": "a literal",
    "text": "a text",
    "number": "a number",
    "integer": "a whole number",
    "date": "a date",
    UNTYPED: "untyped",
}
_BOUND_WORDS = {">=": "at least", ">": "above", "<=": "at most", "<": "below"}


@dataclass(frozen=True)
class OfKind:
    """The term falls under one of the classes, has one of the datatypes or is of one of the kinds;
    or if `negated`, none of that."""

    classes: tuple[str, ...] = ()
    datatypes: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    negated: bool = False

    def __post_init__(self) -> None:
        for kind in set(self.kinds) - {*KINDS, UNTYPED}:
            raise KgvetError(
                f"{kind} is no kind of term.{suggestion(kind, {k: k for k in _KIND_WORDS})}\n"
                f"Put a class in quotes, or use one of: {', '.join(_KIND_WORDS)}."
            )
        for name in ("classes", "datatypes", "kinds"):
            object.__setattr__(self, name, tuple(sorted(set(getattr(self, name)))))

    def text(self, end: str) -> str:
        options = (*map(Constant, self.classes), *(f"^^<{d}>" for d in self.datatypes), *self.kinds)
        return f"{end} is {'not ' * self.negated}{' or '.join(map(str, options))}"

    def words(self) -> Iterator[Word]:
        lead = f" must {'not ' * self.negated}be "
        for before, terms in (("of type ", self.classes), ("a valid ", self.datatypes)):
            for at, term in enumerate(terms):
                yield from (("text", " or " if at else lead + before), ("entity", term))
            lead = ", or " if terms else lead
        if self.kinds:
            yield "text", lead + " or ".join(_KIND_WORDS[kind] for kind in self.kinds)

    def with_terms(self, entity: Callable[[str], str]) -> OfKind:
        return replace(self, classes=tuple(map(entity, self.classes)))


@dataclass(frozen=True)
class Among:
    """The term is one of a fixed list."""

    terms: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", tuple(sorted(set(self.terms))))

    def text(self, end: str) -> str:
        return f"{end} in ({', '.join(str(Constant(term)) for term in self.terms)})"

    def words(self) -> Iterator[Word]:
        for at, term in enumerate(self.terms):
            yield from (("text", " or " if at else " must be "), ("entity", term))

    def with_terms(self, entity: Callable[[str], str]) -> Among:
        return Among(tuple(map(entity, self.terms)))


@dataclass(frozen=True)
class Within:
    """The term is a number, or a date, within the bounds. Each is an operator and a value."""

    bounds: tuple[tuple[str, str], ...]

    def __post_init__(self) -> None:
        if any(operator not in _BOUND_WORDS for operator, _ in self.bounds):
            raise KgvetError("a bound takes <, <=, > or >=. For fixed values, write: b in (1, 2).")
        for term in self.values().filter(scale=NO_SCALE)["term"]:
            raise KgvetError(f"a bound is a number or a date, and {term} is neither.")
        object.__setattr__(self, "bounds", tuple(sorted(set(self.bounds), reverse=True)))

    def values(self) -> pl.DataFrame:
        """The values of the bounds, as `typed` describes them."""
        return typed(pl.Series([term for _, term in self.bounds], dtype=pl.String))

    def text(self, end: str) -> str:
        return f" {AND} ".join(
            f"{end} {operator} {Constant(term)}" for operator, term in self.bounds
        )

    def words(self) -> Iterator[Word]:
        for at, (operator, term) in enumerate(self.bounds):
            yield "text", f"{' and' if at else ' must be'} {_BOUND_WORDS[operator]} "
            yield "entity", term


@dataclass(frozen=True)
class Matches:
    """Some part of the term's text fits a regular expression. A blank node has no text."""

    pattern: str

    def __post_init__(self) -> None:
        try:
            pl.Series([""]).str.contains(self.pattern)
        except pl.exceptions.PolarsError:
            raise KgvetError(
                f"{self.pattern} is no regular expression, or it looks around or refers back."
            ) from None

    def text(self, end: str) -> str:
        return f"{end} matches {json.dumps(self.pattern, ensure_ascii=False)}"

    def words(self) -> Iterator[Word]:
        yield "text", f" must match {self.pattern}"


@dataclass(frozen=True)
class AtMost:
    """No more than so many terms stand at this end of the facts that share the other end."""

    count: int

    def text(self, end: str) -> str:
        return f"at most {self.count} {end}"


@dataclass(frozen=True)
class AtLeast:
    """So many terms or more stand at this end, for each entity that the constraint is about."""

    count: int


Demand = OfKind | Among | Within | Matches | AtMost | AtLeast
