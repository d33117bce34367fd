"""Turns a conjunction of conditions into the plan that the join kernel follows.

The join binds one variable a *level*. Each level has its *tests*: all that can be checked once
its variable is bound. Level 0 binds nothing, and checks what was given. Values live in *registers*:
register i holds level i's variable, and the given values follow, in their order.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, IntArray

# Kinds of test, in the order in which a level runs them. An EDGE (x reaches the level's variable)
# or a SOURCE (the variable has the role) can also supply the level's candidates.
EDGE, SOURCE, HAS, LACKS, LESS, AT_MOST, EQUAL, UNEQUAL, DISTINCT = range(9)


class Condition(NamedTuple):
    """A test of two of a shape's variables or constants. Role `label` leads from x to y."""

    kind: int
    x: int
    y: int
    label: int = 0


@dataclass(frozen=True, eq=False)
class Plan:
    registers: Mapping[int, int]
    tests: IntArray
    """Rows of (kind, x's register, y's register, label, 1 if the role is inverted), by level."""
    first_test: IntArray
    """Where each level's tests start, shape (levels + 1,)."""
    anchor: int
    """The level for each of whose values repeated matches are dropped: 1 for pairs, else 0."""
    resume: int
    """The level that moves on after a match. What lies below it only has to exist."""
    remembers: BoolArray
    """The levels that skip a value which has nothing more to give for the anchor's value."""
    settles: BoolArray
    """The levels where one full search below a value shows that it has nothing more to give."""


def make_plan(
    conditions: Sequence[Condition],
    *,
    given: Iterable[int] = (),
    first: Sequence[int] = (),
    project: Sequence[int] | None = None,
) -> Plan:
    """Plan a join over every variable in `conditions` that is not `given`.

    The variables in `first` are bound first. With `project` (at most two variables), the join
    yields one match for each distinct binding of those; without, it yields every match.
    """
    given = list(given)
    anchor = int(len(project or ()) == 2)
    order = _order(conditions, given, list(first or (project or ())[:anchor]), project or ())
    registers = {name: register for register, name in enumerate([*order, *given], start=1)}
    levels = len(order) + 1
    tests = sorted(
        test for condition in conditions for test in _tests(condition, registers, levels)
    )
    table = np.array(tests, np.int32).reshape(-1, 6)

    resume = levels - 1 if project is None else max((registers[v] for v in project), default=0)
    level = np.arange(levels)
    remembers = (project is not None) & (level > anchor + 1) & (level <= resume)
    settles = remembers.copy()
    for at, kind, x, y, *_ in tests:
        for register in (x, y):
            if kind != DISTINCT and anchor < register < levels:
                settles[register + 1 : at] = (
                    False  # The search below depends on an earlier variable.
                )
    remembers &= settles | (level == resume)
    first_test = np.searchsorted(table[:, 0], np.arange(levels + 1))
    return Plan(registers, table[:, 1:].copy(), first_test, anchor, resume, remembers, settles)


def _order(
    conditions: Sequence[Condition],
    given: Sequence[int],
    order: list[int],
    wanted: Sequence[int],
) -> list[int]:
    """Next comes the variable that is tied most closely to those before it."""
    atoms = [(c.x, c.y) for c in conditions if c.kind == HAS]
    ties = atoms + [(y, x) for x, y in atoms]

    def promise(variable: int) -> tuple[int, int, bool]:
        others = [y for x, y in ties if x == variable]
        return sum(y in order for y in others), sum(y in given for y in others), variable in wanted

    while left := [x for x, _ in ties if x not in order and x not in given]:
        order.append(max(left, key=promise))
    return order


def _tests(
    condition: Condition, registers: Mapping[int, int], levels: int
) -> list[tuple[int, int, int, int, int, int]]:
    """Rows of (level, kind, x, y, label, reversed)."""
    kind, x, y, label = (
        condition.kind,
        registers[condition.x],
        registers[condition.y],
        condition.label,
    )
    level_x, level_y = (register if register < levels else 0 for register in (x, y))
    level, reverse = max(level_x, level_y), int(level_x > level_y)
    if reverse and kind in (HAS, DISTINCT):
        x, y = y, x
    if kind != HAS:
        return [(level, kind, x, y, label, 0)]
    tests = [(level, HAS if level_x == level_y else EDGE, x, y, label, reverse)]
    if x < levels:
        tests.append((x, SOURCE, x, x, label, reverse))
    return tests
