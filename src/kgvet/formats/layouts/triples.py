"""Tables with a column each for the subject, the relation and the object."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from kgvet.formats.headers import (
    FACT_FIELDS,
    UNMISTAKABLE,
    NoRelationError,
    ends_only,
    find_columns,
)
from kgvet.formats.layouts import kgtk
from kgvet.formats.layouts.column_order import are_fractions
from kgvet.formats.layouts.downloads import texts_beside
from kgvet.formats.layouts.layout import Column, Layout, Statement, heading_among
from kgvet.formats.layouts.property_graphs import id_column
from kgvet.formats.notes import SourceNotes
from kgvet.settings import ReadSettings

_DIRECTIONS = ("Directed", "Undirected")
_MEASURES = "weight|score|confidence|count|distance|dist|date|time|year"
_TRUE, _FALSE = ("1", "true", "yes"), ("-1", "0", "false", "no")


def triples(headings: Sequence[str], columns: Sequence[int]) -> Layout:
    """With the facts in these columns. KGX's `negated` marks an edge as false."""
    subject, relation, object_ = (headings[at] for at in columns)
    of_kgtk = kgtk.edge(subject, relation, object_)
    edge = of_kgtk or Statement(id_column(subject), Column(relation), id_column(object_))
    return _around(edge, headings)


def pairs(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    """Two ends, for which the user names the relation; or Gephi's, whose "Type" is a direction."""
    headings = sample.columns
    if not (ends := ends_only(headings, FACT_FIELDS)):
        return None
    relation: Column | str | None = settings.relation
    if columns := find_columns(headings, FACT_FIELDS):
        kinds = sample.to_series(columns[1]).drop_nulls()
        if kinds.is_empty() or kinds.dtype != pl.String or not kinds.is_in(_DIRECTIONS).all():
            return None
        label = heading_among(headings, "label")
        if not (
            relation := relation or (label and sample[label].count() and Column(label)) or None
        ):
            raise NoRelationError(headings)
    if not relation:
        return None
    edge = Statement(Column(headings[ends[0]]), relation, Column(headings[ends[1]]))
    return replace(_around(edge, headings), is_plain=False)


def under_header(sample: pl.DataFrame, columns: Sequence[int], notes: SourceNotes) -> Layout:
    """It refuses a column that stands where the relation should, and cannot be one."""
    relations = sample.to_series(columns[1]).drop_nulls().cast(pl.String)
    are_counts = heading_among([relations.name], _MEASURES) and relations.str.contains(r"\d").all()
    if (are_counts or are_fractions(relations)) and not find_columns(
        [relations.name], UNMISTAKABLE
    ):
        raise NoRelationError(sample.columns)
    layout = triples(sample.columns, columns)
    if label := heading_among(layout.unused(sample.columns), "label|truth|(?:is[_ ]?)?true"):
        return with_truth(layout, sample[label], notes)
    return layout


def with_truth(layout: Layout, labels: pl.Series, notes: SourceNotes) -> Layout:
    """A column of 1 and -1, as data for classifying triples has, says which are true.

    That holds for a graph alone. A list of facts to ask about must not be picked by its labels.
    """
    if not notes.has_options or labels.dtype.is_nested():
        return layout
    said = set(labels.drop_nulls().cast(pl.String).str.to_lowercase().unique())
    if not said or not said <= {*_TRUE, *_FALSE} or said == {"0"}:
        return layout
    if said & set(_FALSE):
        notes.remark(
            f"In {notes.name or 'the table'}, {labels.name} is taken to say which rows are true. "
            "If it does not, choose the facts' columns with --columns."
        )
    return replace(layout, negation=(labels.name, _FALSE))


def _around(edge: Statement, headings: Sequence[str]) -> Layout:
    places = [column.heading for column in edge.columns.values()]
    texts, companions = texts_beside(list(headings))
    texts = tuple(
        t for t in texts if t.subject.heading in places and t.object.heading not in places
    )
    negated = heading_among(headings, "negated")
    return Layout(
        edge,
        texts=texts,
        companions={each.object.heading: companions[each.object.heading] for each in texts},
        negation=(negated, _TRUE) if negated else None,
        is_plain=edge == Statement(*map(Column, places)) if len(places) == 3 else False,
    )
