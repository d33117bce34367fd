"""One spelling for all rules that differ only in variable names or the order of their parts.

The head's variables are `a` and `b`. The others are named `c`, `d`, ... in the order in which a
walk from `a` meets them, so a path reads from left to right. Only the *order* of relations and
constants is ever looked at, which lets the miner spell many rules from one template.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from string import ascii_lowercase

from kgvet.errors import KgvetError
from kgvet.rules.atoms import Argument, Atom, Comparison, Constant, Variable, variables

Conditions = tuple[tuple[Atom, ...], tuple[Atom, ...], tuple[Comparison, ...]]
"""A body's atoms, exceptions and comparisons."""

_Ranks = Mapping[Variable, int]
_Place = tuple[int, str]
_Key = tuple[int, _Place, _Place, str, bool]
_B, _UNRANKED, _CONSTANT = 1000, 1001, 1002
_MAX_NAMINGS = 1000


def canonical(head: Atom, conditions: Conditions) -> tuple[Atom, Conditions]:
    ends = ((head.object, _B), (head.subject, 0))
    ranks = {end: rank for end, rank in ends if isinstance(end, Variable)}
    namings = list(islice(_namings(conditions, ranks), _MAX_NAMINGS + 1))
    if len(namings) > _MAX_NAMINGS:
        raise KgvetError("the rule has too many interchangeable parts. Remove the repeated ones.")
    best = min(namings, key=lambda naming: _keys(conditions, naming))

    def argument(old: Argument) -> Argument:
        return Variable(_name(best[old])) if isinstance(old, Variable) else old

    def atom(old: Atom) -> Atom:
        return Atom(old.relation, argument(old.subject), argument(old.object))

    def atoms(old: Sequence[Atom]) -> tuple[Atom, ...]:
        return tuple(atom(a) for a in sorted(set(old), key=lambda a: _key(0, a, best)))

    ordered = sorted({_oriented(c, best) for c in conditions[2]}, key=lambda c: _key(0, c, best))
    comparisons = (Comparison(c.operator, argument(c.left), argument(c.right)) for c in ordered)
    return atom(head), (atoms(conditions[0]), atoms(conditions[1]), tuple(comparisons))


def _namings(conditions: Conditions, ranks: _Ranks) -> Iterator[_Ranks]:
    """Rank one more variable by what surrounds it, and try each way where that is a tie."""
    unranked = [v for v in variables(*conditions[0]) if v not in ranks]
    if not unranked:
        yield ranks
        return
    rank = 1 + sum(0 < r < _B for r in ranks.values())
    surroundings = {v: _keys(conditions, {**ranks, v: rank}, around=v) for v in unranked}
    least = min(surroundings.values())
    tied = [v for v in unranked if surroundings[v] == least]
    if all(_UNRANKED not in (key[1][0], key[2][0]) for key in least):
        tied = tied[:1]  # All their neighbours are ranked, so they are interchangeable.
    for variable in tied:
        yield from _namings(conditions, {**ranks, variable: rank})


def _keys(conditions: Conditions, ranks: _Ranks, around: Variable | None = None) -> list[_Key]:
    kinds: Sequence[Sequence[Atom | Comparison]] = conditions
    return sorted(
        _key(kind, condition, ranks)
        for kind, of_kind in enumerate(kinds)
        for condition in set(of_kind)
        if around is None or around in condition.arguments
    )


def _key(kind: int, condition: Atom | Comparison, ranks: _Ranks) -> _Key:
    if isinstance(condition, Comparison):
        condition = _oriented(condition, ranks)
    first, second = (_place(argument, ranks) for argument in condition.arguments)
    label = condition.relation if isinstance(condition, Atom) else condition.operator
    return kind, min(first, second), max(first, second), label, first > second


def _oriented(comparison: Comparison, ranks: _Ranks) -> Comparison:
    both = comparison, comparison.mirrored()
    return min(both, key=lambda c: (_place(c.left, ranks), c.operator))


def _place(argument: Argument, ranks: _Ranks) -> _Place:
    if isinstance(argument, Constant):
        return _CONSTANT, argument.term
    return ranks.get(argument, _UNRANKED), ""


def _name(rank: int) -> str:
    if rank == _B:
        return "b"
    letters = ascii_lowercase.replace("b", "")
    return letters[rank] if rank < len(letters) else f"v{rank}"
