"""The shapes of closed rules, each as an order in which to add its atoms."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, permutations

from kgvet.rules.shape import Ends, Shape
from kgvet.settings import Bindings

Atoms = tuple[Ends, ...]
MAX_REPEATS = 3
"""How often one relation may occur in a mined rule."""


@cache
def closed_shapes(max_atoms: int, constants: bool, bindings: Bindings) -> list[Shape]:
    """Shortest first. Every atom shares a variable with those before it.

    Of the orders that give one shape, this keeps the one that closes its variables soonest,
    because that rules out the most candidates early.
    """
    heads: list[Atoms] = [((0, 1),), ((0, ~0),)] if constants else [((0, 1),)]
    grown = (atoms for head in heads for atoms in _grow(head, max_atoms, constants))
    best: dict[Atoms, Atoms] = {}
    for atoms in sorted(filter(is_closed, grown), key=_effort):
        best.setdefault(_outline(atoms), atoms)
    return [Shape(atoms, bindings=bindings) for atoms in best.values()]


def is_among(shape: Shape, shapes: Iterable[Shape]) -> bool:
    """Whether one of the shapes has these atoms, in any order and under any names of variables."""
    head, *body = shape.atoms
    atoms = (head if head[0] >= 0 else head[::-1], *body)
    alike = [other for other in shapes if len(other.atoms) == len(atoms)]
    return any(_outline(other.atoms) == _outline(atoms) for other in alike)


def is_closed(atoms: Atoms) -> bool:
    """Whether every variable occurs in two atoms or more."""
    return _open_variables(atoms) == 0


def _open_variables(atoms: Atoms) -> int:
    uses = Counter(end for ends in atoms for end in ends if end >= 0)
    return sum(count == 1 for count in uses.values())


def _grow(atoms: Atoms, max_atoms: int, constants: bool) -> Iterator[Atoms]:
    yield atoms
    if len(atoms) < max_atoms:
        shape = Shape(atoms)
        used, fresh = shape.variables, len(shape.variables)
        more = [*combinations(used, 2), *((x, fresh) for x in used)]
        more += [(x, ~len(shape.constants)) for x in used if constants]
        for ends in more:
            yield from _grow((*atoms, ends), max_atoms, constants)


def _effort(atoms: Atoms) -> tuple[int, int, int, list[int], Atoms]:
    shape = Shape(atoms)
    opened = [_open_variables(atoms[:size]) for size in range(2, len(atoms))]
    return len(atoms), len(shape.constants), len(shape.variables), opened, atoms


def _outline(atoms: Atoms) -> Atoms:
    """The same for two orders of one shape."""
    shape = Shape(atoms)
    fixed = {v: v for v in shape.head_variables} | dict.fromkeys(shape.constants, -1)
    inner = [v for v in shape.variables if v not in fixed]
    namings = (fixed | dict(zip(inner, order, strict=True)) for order in permutations(inner))
    return min(
        (atoms[0], *sorted((min(to[x], to[y]), max(to[x], to[y])) for x, y in atoms[1:]))
        for to in namings
    )
