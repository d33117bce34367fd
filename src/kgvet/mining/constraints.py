"""Constraints that nearly all of a relation's facts obey. See docs/reference/constraints.md."""

import math
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from itertools import permutations

import numpy as np
import polars as pl
import scipy

from kgvet.arrays import spanned
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.datatypes import DATATYPE, STRING, TAGGED_STRING
from kgvet.graph.graph import Graph
from kgvet.graph.schema import Selection
from kgvet.graph.taxonomy import TOP_CLASSES
from kgvet.graph.terms import DATES, NUMBERS
from kgvet.mining.negative import roles_at
from kgvet.rules.atoms import Atom, Comparison, Constant, Variable
from kgvet.rules.constraint import ANYTHING, A, B, Constraint
from kgvet.rules.counting.products import Values, value_roles
from kgvet.rules.demands import UNTYPED, AtLeast, AtMost, OfKind, Within
from kgvet.rules.rule import Rule

FEWEST, OBEYED = 20, 0.95
"""A constraint needs so many cases, and this share of them must obey it."""

_SAMPLE, _MOST_CLASSES, _LEAST_GAIN = 4000, 3, 0.04
_OF_FACTS, _NEARLY_ALL = 0.88, 0.98
"""The share of its facts that must obey "one value only", under which each value of a slot with two
counts; and that of the cases where a pattern arises easily by chance."""

_TELLING = 0.9
"""A domain or a range must leave out a tenth of the typed entities, or it says nothing."""

_REACH = 1.5
"""How far beyond the middle 90% of the values a plausible range goes, in widths of that part."""

_MOST_TIMES = 100
"""No size is plausible at more than so many times the 95th percentile."""

_MEASURE = r'^["^]?[+-]?[0-9][0-9.:eETZ+-]*(?:"|$)'
_YEAR, _C = 365.2425 * 24 * 60 * 60, Variable("c")


def mine_constraints(left_out: Selection, heads: IntArray, halt: BoolArray) -> list[Rule]:
    """Large relations are judged on even samples. What is found before `halt` is set is given."""
    graph = left_out.rest
    miner, found = _Miner(graph), list[Rule]()
    heads = heads[graph.relation_sizes[heads] >= FEWEST]
    for relation in heads.tolist():
        if not halt[0]:
            found += miner.of_relation(relation)
    if not halt[0]:
        found += [*miner.dates_in_order(heads), *miner.required(heads)]
    return found


class _Miner:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        number = int(graph.relations.numbers([graph.taxonomy.type_relation or ""])[0])
        self._type_role = 2 * number if number >= 0 and graph.relation_sizes[number] else None

    def of_relation(self, relation: int) -> Iterator[Rule]:
        graph = self._graph
        head, facts = Atom(graph.relations[relation], A, B), _sample(graph.facts_of(relation))
        objects = graph.entities.table[facts[:, 2]]
        is_value = (objects["kind"] == "literal").to_numpy()
        if 2 * relation in value_roles(graph):
            is_value = is_value | (objects["scale"] > 0).to_numpy()
        has_values = is_value.mean() > 0.5

        for end, role in ((B, 2 * relation), (A, 2 * relation + 1)):
            holders = _sample(graph.sources(role))
            counts = np.diff(graph.spans(holders, np.full(len(holders), role)))[:, 0]
            is_single = counts == 1
            if end == B:
                is_usual = _holds(is_single) and is_single.sum() >= _OF_FACTS * counts.sum()
            else:  # Quantities and dates differ by chance, and identify nothing.
                is_measure = objects["term"].filter(is_value).str.contains(_MEASURE).any()
                is_usual = (
                    _holds(np.repeat(is_single, counts.clip(0, _SAMPLE)), _NEARLY_ALL)
                    and not is_measure
                )
            if is_usual:
                yield Constraint.on(head, end, AtMost(1))
        if self._type_role not in (None, 2 * relation):
            for end, entities in ((A, facts[:, 0]), (B, facts[:, 2])):
                if classes := self._covering_classes(entities):
                    yield Constraint.on(head, end, OfKind(classes, kinds=(UNTYPED,)))
        if has_values:
            yield from _value_constraints(head, objects)
        elif is_value.any() and _holds(~is_value):
            yield Constraint.on(head, B, OfKind(kinds=("blank", "iri")))

        could_return = facts[graph.have(facts[:, 2], 2 * relation)]
        if _holds(~graph.knows(could_return[:, ::-1]), _NEARLY_ALL):
            yield Rule(head, (head, Atom(head.relation, B, A)), negative=True, bindings="any")

    def dates_in_order(self, heads: IntArray) -> Iterator[Rule]:
        """Such as that nobody dies before they are born."""
        roles = value_roles(self._graph).items()
        dated = [(role >> 1, values) for role, values in roles if values.scale == DATES]
        dated = [(relation, values) for relation, values in dated if len(values.entities) >= FEWEST]
        for (early, first), (late, second) in permutations(dated, 2):
            if late in heads and _precedes(first, second):
                head = Atom(self._graph.relations[late], A, B)
                body = head, Atom(self._graph.relations[early], A, _C)
                yield Rule(head, body, (), (Comparison("<", B, _C),), negative=True)

    def required(self, heads: IntArray) -> Iterator[Rule]:
        """The widest classes that nearly always have a relation; without types, the subjects of
        the largest other relation that do."""
        graph = self._graph
        if self._type_role is None:
            roles = (np.flatnonzero(graph.source_counts[::2] >= FEWEST) * 2).tolist()
            scopes = [Atom(graph.relations[role >> 1], A, ANYTHING) for role in roles]
            entities = _sample(np.flatnonzero(np.diff(graph.index.entity_slots)), 5 * _SAMPLE)
            members, most, share = roles_at(graph, entities)[:, roles], 1, _NEARLY_ALL
        else:
            entities = _sample(graph.sources(self._type_role), 5 * _SAMPLE)
            types = graph.relations[self._type_role >> 1]
            scopes = [Atom(types, A, Constant(term)) for term in self._classes[0]]
            members, most, share = self._classes_of(entities), _MOST_CLASSES, OBEYED
        members, sizes = members.tocsc(), members.sum(axis=0)
        having = (roles_at(graph, entities)[:, 2 * heads].T @ members).tocsr()
        for row, relation in enumerate(heads.tolist()):
            own, head = having[[row]].tocoo(), Atom(graph.relations[relation], A, B)
            fits = own.col[(own.data >= share * sizes[own.col]) & (sizes[own.col] >= FEWEST)]
            covered, chosen = np.zeros(len(entities), np.bool_), 0
            for scope in fits[np.argsort(-sizes[fits], kind="stable")].tolist():
                inside = members.indices[members.indptr[scope] : members.indptr[scope + 1]]
                is_new = covered[inside].mean() < 0.5 and scopes[scope].relation != head.relation
                if is_new and chosen < most:
                    covered[inside], chosen = True, chosen + 1
                    yield Constraint.on(head, B, AtLeast(1), scopes[scope])

    def _covering_classes(self, entities: IntArray) -> tuple[str, ...]:
        """A few classes that nearly all typed ends fall under; on a tie, the narrowest."""
        members = self._classes_of(entities)
        is_typed, chosen = members.sum(axis=1) > 0, list[int]()
        if len(np.unique(entities[is_typed])) < FEWEST:
            return ()
        members, left, sizes = members[is_typed], np.ones(is_typed.sum()), self._usual.sum(axis=0)
        is_telling = sizes < _TELLING * self._usual.shape[0]
        while len(chosen) < _MOST_CLASSES:
            gains = (left @ members) * is_telling
            if gains.max() < max(_LEAST_GAIN * len(left), 2):
                break
            tied = np.flatnonzero(gains == gains.max())
            chosen.append(int(tied[sizes[tied].argmin()]))
            left *= members[:, [chosen[-1]]].sum(axis=1) == 0
        if not _holds(left == 0) or (self._usual[:, chosen].sum(axis=1) > 0).mean() >= _TELLING:
            return ()
        return tuple(self._classes[0][each] for each in chosen)

    @cached_property
    def _classes(self) -> tuple[list[str], IntArray, scipy.sparse.csr_array]:
        """All named classes; the types that the graph gives; and which classes each falls under."""
        graph = self._graph
        types = graph.sources(int(self._type_role or 0) ^ 1)
        numbers: dict[str, int] = {}
        cells = [
            (row, numbers.setdefault(each, len(numbers)))
            for row, term in enumerate(graph.entities.terms(types))
            for each in graph.taxonomy.above(term)
            if each not in TOP_CLASSES and not each.startswith("_:")
        ]
        return (
            list(numbers),
            types,
            _ones(*np.array(cells, int).reshape(-1, 2).T, len(types), len(numbers)),
        )

    @cached_property
    def _usual(self) -> scipy.sparse.csr_array:
        """`_classes_of` a sample of all typed entities."""
        return self._classes_of(_sample(self._graph.sources(int(self._type_role or 0))))

    def _classes_of(self, entities: IntArray) -> scipy.sparse.csr_array:
        """Shape (entities, classes): 1 where the entity falls under the class."""
        graph, (_, types, above) = self._graph, self._classes
        rows, edges = spanned(graph.spans(entities, np.full(len(entities), self._type_role)))
        own = np.searchsorted(types, graph.index.target[edges])
        return ((_ones(rows, own, len(entities), len(types)) @ above) > 0).astype(np.int32)


def _value_constraints(head: Atom, objects: pl.DataFrame) -> Iterator[Rule]:
    """The kind of a relation's values, and for numbers and dates their plausible range."""
    datatypes, scale = objects.select(DATATYPE).to_series(), objects["scale"].to_numpy()
    usual = datatypes.drop_nulls().mode().min()
    for kind, of_kind in (
        ("number", scale == NUMBERS),
        ("date", scale == DATES),
        ("text", datatypes.is_in([STRING, TAGGED_STRING]).fill_null(False).to_numpy()),
    ):
        if _holds(of_kind):
            yield Constraint.on(head, B, OfKind(kinds=(kind,)))
            values = objects["value"].to_numpy()[of_kind]
            if kind != "text" and len(np.unique(values)) >= FEWEST // 2:
                bounds = _plausible_dates(values) if kind == "date" else _plausible_numbers(values)
                if bounds:
                    yield Constraint.on(head, B, Within(bounds))
            return
    if usual and _holds(datatypes.eq_missing(usual).to_numpy()):
        yield Constraint.on(head, B, OfKind(datatypes=(str(usual),)))


def _plausible_numbers(values: FloatArray) -> tuple[tuple[str, str], ...]:
    """Sizes, which are never negative and may span magnitudes, are judged by their logarithms."""
    if not np.isfinite(values).all() or np.abs(values).max() > 1e100:
        return ()
    low, high = _fences(values)
    if _holds(values >= 0):
        logs = _fences(np.log(values[values > 0]))
        has_zeros = (values == 0).any()
        low = 0 if has_zeros or low < 0 else min(low, math.exp(logs[0]))
        high = max(
            high, min(math.exp(min(logs[1], 300)), _MOST_TIMES * float(np.quantile(values, 0.95)))
        )
    step = 10.0 ** math.floor(math.log10(high - low) - 0.5) if high > low else 1.0
    ends = step * math.floor(low / step), step * math.ceil(high / step)
    least, most = (np.format_float_positional(e + 0.0, 6, fractional=False, trim="-") for e in ends)
    return (">=", least), ("<=", most)


def _plausible_dates(seconds: FloatArray) -> tuple[tuple[str, str], ...]:
    """The past has a long tail, so it is judged by the logarithm of how long ago it was."""
    years = 1970 + seconds / _YEAR
    latest = np.quantile(years, 0.95)
    earliest = latest + 10 - math.exp(min(_fences(np.log((latest - years).clip(0) + 10))[1], 30))
    reach = min(max(latest - np.median(years), 10), 50)
    last = max(latest + reach, date.today().year + 5)  # The next releases will have later dates.
    ends = {">=": 10 * math.floor(earliest / 10), "<=": 10 * math.ceil(last / 10)}
    return tuple((s, str(date(year, 1, 1))) for s, year in ends.items() if 1000 <= year <= 9999)


def _fences(values: FloatArray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.05, 0.95]).tolist()
    return low - _REACH * (high - low), high + _REACH * (high - low)


def _precedes(first: Values, second: Values) -> bool:
    _, x, y = np.intersect1d(first.entities, second.entities, True, return_indices=True)
    gaps = second.least[y] - first.most[x]
    gaps = gaps[~np.isnan(gaps)]
    return _holds(gaps >= 0) and bool((gaps > 0).mean() > 0.5)


def _holds(cases: BoolArray, share: float = OBEYED) -> bool:
    return len(cases) >= FEWEST and bool(cases.mean() >= share)


def _sample(rows: IntArray, size: int = _SAMPLE) -> IntArray:
    return rows[:: 1 + len(rows) // size]


def _ones(rows: IntArray, columns: IntArray, *shape: int) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape)
