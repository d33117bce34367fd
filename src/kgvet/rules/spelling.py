"""Many rules to their text and back, at the speed of table operations.

A rule's spelling depends only on the order of its terms, so rows that agree in that share a
*template*. `Rule` spells each template once, with stand-ins for the terms.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np
import polars as pl

from kgvet.arrays import distinct_rows
from kgvet.compute import IntArray
from kgvet.graph.graph import Graph
from kgvet.graph.vocabulary import Vocabulary
from kgvet.rules.atoms import Constant, relation_text
from kgvet.rules.parser import parse_rule, parse_term, split_printed
from kgvet.rules.shape import Shape

_STAND_IN = re.compile(r'(r\d\d|"c\d\d")')


def spell(graph: Graph, shape: Shape, rows: IntArray) -> pl.Series:
    """The text of each row's rule."""
    if not len(rows):
        return pl.Series("rule", [], pl.String)
    roles, constants = np.hsplit(rows, [shape.roles])
    patterns = np.hstack([_ranks(roles >> 1), roles & 1, _ranks(constants)])
    patterns, template_of = distinct_rows(patterns)
    templates = [_template(shape, tuple(pattern)) for pattern in patterns.tolist()]
    pieces = pl.DataFrame([pieces for pieces, _ in templates], orient="row")
    columns = np.array([columns for _, columns in templates])[template_of]

    relation_texts, relation_at = _texts(graph.relations, roles >> 1, relation_text)
    constant_texts, constant_at = _texts(graph.entities, constants, lambda t: str(Constant(t)))
    texts = pl.concat([relation_texts, constant_texts])
    at = np.take_along_axis(np.hstack([relation_at, len(relation_texts) + constant_at]), columns, 1)
    spans = [pieces.to_series(0).gather(template_of)]
    for hole in range(columns.shape[1]):
        spans += [texts.gather(at[:, hole]), pieces.to_series(hole + 1).gather(template_of)]
    return pl.select(rule=pl.concat_str(spans)).to_series()


def by_shape(texts: Iterable[str]) -> Iterator[tuple[Shape, list[int], pl.DataFrame]]:
    """Yields each shape among rules as `Rule` prints them, its rules' positions, and their terms.

    The terms have a column for each role and constant. Every role leads from subject to object.
    """
    by_template: dict[tuple[str, ...], list[tuple[int, list[str]]]] = defaultdict(list)
    for number, text in enumerate(texts):
        split = split_printed(text)
        by_template[tuple(split[0::2])].append((number, split[1::2]))
    term = cache(parse_term)
    for (first, *pieces), members in by_template.items():
        template = first + "".join(f'"{gap}"{piece}' for gap, piece in enumerate(pieces))
        shape, relations, constants = Shape.of(parse_rule(template))
        gaps = [int(gap) for gap in relations + constants]
        terms = [[term(tokens[gap]) for gap in gaps] for _, tokens in members]
        yield shape, [number for number, _ in members], pl.DataFrame(terms, orient="row")


def as_rows(graph: Graph, shape: Shape, terms: pl.DataFrame) -> tuple[Graph, IntArray]:
    """The terms of `by_shape` as rows, and the graph with a number for each of them."""
    columns = terms.get_columns()
    relations, constants = columns[: shape.roles], columns[shape.roles :]
    graph = graph.including(pl.concat(constants) if constants else (), pl.concat(relations))
    roles = [2 * graph.relations.numbers(column) for column in relations]
    return graph, np.column_stack(roles + [graph.entities.numbers(each) for each in constants])


@cache
def _template(shape: Shape, pattern: tuple[int, ...]) -> tuple[list[str], list[int]]:
    """The text around the terms, and the column of a row that fills each gap."""
    size = shape.roles
    relations = [f"r{rank:02}" for rank in pattern[:size]]
    constants = [f"c{rank:02}" for rank in pattern[2 * size :]]
    split = _STAND_IN.split(str(shape.rule(relations, pattern[size : 2 * size], constants)))
    return split[0::2], [(relations + constants).index(gap.strip('"')) for gap in split[1::2]]


def _ranks(numbers: IntArray) -> IntArray:
    """Within each row. Numbers are in the order of their terms, so these rank the terms too."""
    ranks = np.zeros_like(numbers)
    for column in numbers.T:
        ranks += numbers > column[:, None]
    return ranks


def _texts(
    vocabulary: Vocabulary, numbers: IntArray, text: Callable[[str], str]
) -> tuple[pl.Series, IntArray]:
    used = np.flatnonzero(np.bincount(numbers.ravel()))
    texts = pl.Series([text(term) for term in vocabulary.terms(used)], dtype=pl.String)
    return texts, np.searchsorted(used, numbers)
