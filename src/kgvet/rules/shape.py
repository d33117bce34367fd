"""A rule with its terms taken out, so that one plan serves many rules.

The terms go into a *row* of numbers: a role for each atom, then each constant.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from kgvet.compute import IntArray
from kgvet.rules.atoms import Argument, Atom, Comparison, Constant, Variable, variables
from kgvet.rules.plan import AT_MOST, DISTINCT, EQUAL, HAS, LACKS, LESS, UNEQUAL, Condition
from kgvet.rules.rule import Rule
from kgvet.settings import Bindings

Ends = tuple[int, int]
"""Where an atom's role leads from and to. Variables are 0, 1, ...; constant k is `~k`."""

_TESTS = {"<": LESS, "<=": AT_MOST, "=": EQUAL, "!=": UNEQUAL}


@dataclass(frozen=True)
class Shape:
    atoms: tuple[Ends, ...]
    """The head, then the body."""
    exceptions: tuple[Ends, ...] = ()
    comparisons: tuple[tuple[str, int, int], ...] = ()
    negative: bool = False
    bindings: Bindings = "distinct"

    @classmethod
    def of(cls, rule: Rule) -> tuple[Shape, list[str], list[str]]:
        """A rule's shape, relations and constants. Every role leads from subject to object."""
        atoms = (rule.head, *rule.body, *rule.exceptions)
        conditions: list[Atom | Comparison] = [*atoms, *rule.comparisons]
        arguments = (argument for condition in conditions for argument in condition.arguments)
        constants = list(dict.fromkeys(a for a in arguments if isinstance(a, Constant)))
        number: dict[Argument, int] = {v: i for i, v in enumerate(variables(*atoms))}
        number |= {constant: ~k for k, constant in enumerate(constants)}
        ends = tuple((number[atom.subject], number[atom.object]) for atom in atoms)
        ascending = (c if c.operator in _TESTS else c.mirrored() for c in rule.comparisons)
        shape = cls(
            atoms=ends[: len(rule.body) + 1],
            exceptions=ends[len(rule.body) + 1 :],
            comparisons=tuple((c.operator, number[c.left], number[c.right]) for c in ascending),
            negative=rule.negative,
            bindings=rule.bindings,
        )
        return shape, [atom.relation for atom in atoms], [c.term for c in constants]

    def rule(
        self, relations: Sequence[str], reverse: Sequence[int], constants: Sequence[str]
    ) -> Rule:
        """The rule with these terms. `reverse` marks the roles that lead from object to subject."""

        def argument(number: int) -> Argument:
            return Variable(f"v{number}") if number >= 0 else Constant(constants[~number])

        head, *atoms = (
            Atom(relation, *map(argument, ends[::-1] if backwards else ends))
            for relation, backwards, ends in zip(
                relations, reverse, self.atoms + self.exceptions, strict=True
            )
        )
        size = len(self.atoms) - 1
        compared = tuple(Comparison(op, argument(x), argument(y)) for op, x, y in self.comparisons)
        body, exceptions = tuple(atoms[:size]), tuple(atoms[size:])
        return Rule(head, body, exceptions, compared, self.negative, self.bindings)

    @property
    def roles(self) -> int:
        return len(self.atoms) + len(self.exceptions)

    @property
    def variables(self) -> list[int]:
        return sorted({end for ends in self.atoms for end in ends if end >= 0})

    @property
    def head_variables(self) -> list[int]:
        return [end for end in dict.fromkeys(self.atoms[0]) if end >= 0]

    @property
    def constants(self) -> list[int]:
        conditions = (*self.atoms, *self.exceptions, *(c[1:] for c in self.comparisons))
        return sorted({end for ends in conditions for end in ends if end < 0}, reverse=True)

    @property
    def path(self) -> list[tuple[int, int]]:
        """If the body is just a path from the head's first end to its second, each step's atom,
        and 1 if the step takes it backwards. For any other body it is empty."""
        at, end = self.atoms[0]
        if self.exceptions or self.comparisons or self.constants or at == end:
            return []
        if len(self.atoms) != len(self.variables):
            return []
        steps, left = [], dict(enumerate(self.atoms[1:], start=1))
        while at != end and (onward := [atom for atom, ends in left.items() if at in ends]):
            x, y = left.pop(onward[0])
            steps.append((onward[0], int(y == at)))
            at = x if y == at else y
        return steps if at == end and not left else []

    def path_roles(self, rows: IntArray) -> IntArray:
        """Each row's roles, in the order and the direction of `path`: shape (rows, steps)."""
        return np.column_stack([rows[:, atom] ^ inverse for atom, inverse in self.path])

    def without_last_atom(self) -> Shape:
        return replace(self, atoms=self.atoms[:-1])

    def head(self) -> Condition:
        return Condition(HAS, *self.atoms[0], label=0)

    def body(self) -> list[Condition]:
        conditions = [
            Condition(HAS if label < len(self.atoms) else LACKS, x, y, label)
            for label, (x, y) in enumerate(self.atoms[1:] + self.exceptions, start=1)
        ]
        conditions += [Condition(_TESTS[operator], x, y) for operator, x, y in self.comparisons]
        if self.bindings == "distinct":
            # A comparison that allows equality says in so many words that the two may coincide.
            free = [{x, y} for operator, x, y in self.comparisons if operator in ("<=", "=")]
            pairs = combinations(self.variables, 2)
            conditions += [Condition(DISTINCT, x, y) for x, y in pairs if {x, y} not in free]
        return conditions
