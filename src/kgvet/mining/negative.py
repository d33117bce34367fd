"""Negative rules: bodies that cover many counter-examples of a relation, and almost no facts.

A body is one link, a path of two, or a comparison of a value of each end. Every counter-example
is covered by the link that makes it one, so each kind of body gets a greedy cover of its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.graph.terms import DATES
from kgvet.mining.thresholds import least_supports, min_support
from kgvet.mining.triangles import TRIANGLE, paths_between
from kgvet.rules.denials import Examples
from kgvet.rules.measures import COUNTS, distinct_rows
from kgvet.rules.products import value_links
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import spell
from kgvet.settings import MiningSettings

_LINK, _PATH = Shape(((0, 1), (0, 1))), Shape(TRIANGLE)
_LESS, _MORE = (Shape(((0, 1), (0, 2), (1, 3)), (), (("<", *ends),)) for ends in ((2, 3), (3, 2)))
_SAMPLE, _MOST_OF_A_KIND = 4000, 5


class _Candidate(NamedTuple):
    shape: Shape
    links: tuple[int, ...]
    covers: IntArray
    """Places among the counter-examples that were looked at."""


def negative_rules(
    settings: MiningSettings, graph: Graph, halt: BoolArray, relation: int
) -> pl.DataFrame:
    """The text and counts of a relation's rules."""
    return _Miner(graph, settings, halt).rules(relation, least_supports(graph, settings)[relation])


class _Miner:
    def __init__(self, graph: Graph, settings: MiningSettings, halt: BoolArray) -> None:
        self._graph, self._settings, self._halt = graph, settings, halt
        self._min_support = min_support(graph, settings)

    def rules(self, relation: int, threshold: int) -> pl.DataFrame:
        """Each rule adds `threshold` to its cover."""
        examples, rng = Examples(self._graph, relation, self._halt), np.random.default_rng(0)
        against = examples.counter_examples
        facts, sample = (
            pairs[np.sort(rng.choice(len(pairs), min(len(pairs), _SAMPLE), replace=False))].copy(
                "C"
            )
            for pairs in (examples.facts, against)
        )
        linked = list(self._linked(facts, sample))
        in_sample = threshold * len(sample) / max(len(against), 1)
        chosen = _cover([c for c in linked if c.shape == _LINK], len(sample), in_sample)
        if self._settings.max_atoms > 2:
            chosen += _cover([c for c in linked if c.shape == _PATH], len(sample), in_sample)
            chosen += _cover(list(self._compared(facts, against)), len(against), threshold)

        rules = []
        for candidate in chosen:
            shape = replace(candidate.shape, negative=True, bindings=self._settings.bindings)
            row = np.array([2 * relation, *candidate.links], np.int32)
            support, size, pca_size, head_size = examples.counts(shape, row)
            applies = self._applicable(examples.facts, np.array([_end_links(candidate.links)]))[0]
            if support >= threshold and self._is_safe(pca_size - support, applies):
                rules.append(
                    (spell(self._graph, shape, row[None])[0], support, size, pca_size, head_size)
                )
        return pl.DataFrame(
            rules, {"rule": pl.String} | dict.fromkeys(COUNTS, pl.Int64), orient="row"
        )

    def _is_safe(self, contradicted: int, applicable: int) -> bool:
        """A body that could not hold of the relation's facts anyway says nothing of them."""
        return (
            applicable >= self._min_support
            and contradicted <= self._settings.max_contradicted * applicable
        )

    def _applicable(self, facts: IntArray, end_links: IntArray) -> IntArray:
        """For each row of two links, how many facts have them at their subject and object."""
        has, columns = [], []
        for side in range(2):
            links, column = np.unique(end_links[:, side], return_inverse=True)
            has.append(
                np.array([self._graph.has_link(x)[facts[:, side]] for x in links], np.float32)
            )
            columns.append(column)
        return np.asarray((has[0] @ has[1].T)[columns[0], columns[1]], np.int64)

    def _linked(self, facts: IntArray, against: IntArray) -> Iterator[_Candidate]:
        pair, links = paths_between(self._graph, np.concatenate([against, facts]), self._halt)
        if not len(against) or not len(pair):
            return
        bodies, body = distinct_rows(links)
        is_fact = pair >= len(against)
        contradicted = np.bincount(body[is_fact], minlength=len(bodies))
        sizes = np.bincount(body[~is_fact], minlength=len(bodies))
        covers = np.split(
            pair[~is_fact][np.argsort(body[~is_fact], kind="stable")], np.cumsum(sizes)
        )
        kept = np.flatnonzero(sizes)
        own = [tuple(link for link in links if link >= 0) for links in bodies[kept].tolist()]
        applicable = self._applicable(facts, np.array([_end_links(links) for links in own]))
        for at, body_links, applies in zip(kept, own, applicable, strict=True):
            if self._is_safe(contradicted[at], applies):
                yield _Candidate(_PATH if len(body_links) == 2 else _LINK, body_links, covers[at])

    def _compared(self, facts: IntArray, against: IntArray) -> Iterator[_Candidate]:
        """Any two dates compare; numbers only within one relation, as their units may differ."""
        values = value_links(self._graph)
        usable = [
            [x for x in values if self._graph.has_link(x)[ends].sum() >= self._min_support]
            for ends in facts.T
        ]
        for links in product(*usable):
            if links[0] == links[1] or values[links[0]].scale == values[links[1]].scale == DATES:
                of_facts, orders = self._orders(links, facts)
                safe = [self._is_safe(order.sum(), len(of_facts)) for order in orders]
                if any(safe):
                    places, orders = self._orders(links, against)
                    for shape, order, is_safe in zip((_LESS, _MORE), orders, safe, strict=True):
                        if is_safe:
                            yield _Candidate(shape, links, places[order])

    def _orders(self, links: tuple[int, ...], pairs: IntArray) -> tuple[IntArray, list[BoolArray]]:
        """The pairs that have both values; and in which the first is less, and in which greater."""
        has_link = self._graph.has_link
        places = np.flatnonzero(has_link(links[0])[pairs[:, 0]] & has_link(links[1])[pairs[:, 1]])
        ranges: list[FloatArray] = []
        for link, ends in zip(links, pairs[places].T, strict=True):
            _, entities, least, most = value_links(self._graph)[link]
            ranges.append(np.array([least, most])[:, np.searchsorted(entities, ends)])
        return places, [ranges[0][0] < ranges[1][1], ranges[0][1] > ranges[1][0]]


def _end_links(links: tuple[int, ...]) -> tuple[int, int]:
    """The links that a body needs at the head's subject and at its object."""
    return links[0], links[1] if len(links) == 2 else links[0] ^ 1


def _cover(candidates: list[_Candidate], size: int, least_gain: float) -> list[_Candidate]:
    """Greedy maximum coverage. Gains only fall, so a candidate below the least is dropped."""
    left, chosen = np.ones(size, np.bool_), list[_Candidate]()
    while candidates and len(chosen) < _MOST_OF_A_KIND:
        gains = [int(left[candidate.covers].sum()) for candidate in candidates]
        if max(gains) >= least_gain:
            chosen.append(candidates[gains.index(max(gains))])
            left[chosen[-1].covers] = False
        candidates = [c for c, gain in zip(candidates, gains, strict=True) if gain >= least_gain]
    return chosen
