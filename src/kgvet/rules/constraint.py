"""The constraints that no negative rule can express: types, values, counts and required facts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from kgvet.errors import KgvetError
from kgvet.rules.atoms import (
    AND,
    IMPLIES,
    Argument,
    Atom,
    Comparison,
    Constant,
    Variable,
    variables,
)
from kgvet.rules.demands import Among, AtLeast, AtMost, Demand, OfKind
from kgvet.rules.rule import Rule, Word, condition_words, with_terms

A, B, ANYTHING = Variable("a"), Variable("b"), Variable("_")

Scope = Atom | Comparison
"""What a constraint keeps to: `type(a, "C")`, which takes in subclasses; any other atom with one
variable, such as `spouse(a, _)`; or `a = "x"`."""


@dataclass(frozen=True, kw_only=True)
class Constraint(Rule):
    """A demand on one `end` of the head's facts. Build it with `Constraint.on`.

    It is `negative`, and its instances are the known facts that break it; unless it demands
    `AtLeast` some facts, when it lists the slots that lack them.
    """

    end: Variable
    demand: Demand

    @classmethod
    def on(
        cls, head: Atom, end: Argument, demand: Demand, scope: Scope | None = None
    ) -> Constraint:
        """The variables may have any names. Those that only the scope has stand for anything."""
        names = dict(zip(head.arguments, (A, B), strict=True))
        if end not in variables(head) or head.subject == head.object:
            raise KgvetError(f"a constraint is about one end of its atom, and {end} is not that.")

        def renamed(old: Argument) -> Argument:
            return old if isinstance(old, Constant) else names.get(old, ANYTHING)

        atoms = [each for each in (head, scope) if isinstance(each, Atom)]
        head, *body = (Atom(atom.relation, *map(renamed, atom.arguments)) for atom in atoms)
        equal = [scope] if isinstance(scope, Comparison) else []
        return cls(
            head,
            tuple(body),
            comparisons=tuple(Comparison(c.operator, *map(renamed, c.arguments)) for c in equal),
            negative=not isinstance(demand, AtLeast),
            end=names[end],
            demand=demand,
        )

    def __post_init__(self) -> None:
        scope, counts = self.scope, isinstance(self.demand, AtMost | AtLeast)
        about = [each for each in variables(scope) if each != ANYTHING] if scope else []
        if scope and (len(about) != 1 or scope.arguments[0] == scope.arguments[1]):
            raise KgvetError(f'a constraint can keep to type(a, "C") or r(a, _), not to {scope}.')
        if isinstance(scope, Comparison) and not (
            scope.operator == "=" and isinstance(scope.right, Constant)
        ):
            raise KgvetError(f'a constraint can keep to a = "x", not to {scope}.')
        if counts and (self.head.constants or self.end in about):
            raise KgvetError("a count is of one end of an atom, for each entity at its other end.")
        if isinstance(self.demand, AtLeast) and not (scope and self.demand.count):
            raise KgvetError("a required fact needs a count of 1 or more, and whom it is asked of.")

    @property
    def scope(self) -> Scope | None:
        scopes: tuple[Scope, ...] = self.body + self.comparisons
        return scopes[0] if scopes else None

    @property
    def node(self) -> str | None:
        """The one entity that the scope names, if it is of the form a = "x"."""
        ends = (comparison.right for comparison in self.comparisons)
        return next((end.term for end in ends if isinstance(end, Constant)), None)

    @property
    def is_constraint(self) -> bool:
        return True

    @property
    def topic(self) -> object:
        """Equal for two constraints that differ only in their classes, values or counts."""
        return self.head, self.scope, self.end, type(self.demand)

    @property
    def slot(self) -> Atom:
        """The head, with anything at the end that is counted."""
        ends = (ANYTHING if each == self.end else each for each in self.head.arguments)
        return Atom(self.head.relation, *ends)

    def __str__(self) -> str:
        if isinstance(self.demand, AtLeast):
            several = f"at least {self.demand.count} " * (self.demand.count > 1)
            return f"{self.scope} {IMPLIES} {several}{self.slot}"
        scope = f"{self.scope} {AND} " if self.scope else ""
        return f"{scope}{self.head} {IMPLIES} {self.demand.text(self.end.name)}"

    def with_terms(self, term: Callable[[str, str], str]) -> Constraint:
        demand = self.demand
        if isinstance(demand, OfKind | Among):
            demand = demand.with_terms(lambda old: term("entity", old))
        return replace(with_terms(self, term), demand=demand)

    def words(self) -> Iterator[Word]:
        yield "text", "if "
        if self.scope:
            yield from condition_words(self.scope)
        if isinstance(self.demand, AtLeast):
            count = self.demand.count
            yield "text", f", then there must be {'a' if count == 1 else f'at least {count:,}'} "
            yield from (("variable", self.end.name.upper()), ("text", " with "))
            yield from condition_words(self.head)
            return
        yield "text", " and " if self.scope else ""
        yield from condition_words(self.head)
        if isinstance(self.demand, AtMost):
            count, other = self.demand.count, "A" if self.end == B else "B"
            most = ("no", "no other")[count] if count < 2 else f"at most {count:,}"
            yield from (("text", ", then that "), ("variable", other))
            yield from (("text", f" may have {most} such "), ("variable", self.end.name.upper()))
        else:
            yield from (("text", ", then "), ("variable", self.end.name.upper()))
            yield from self.demand.words()
