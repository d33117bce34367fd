"""Tables with a column each for the subject, the relation and the object."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.headers import FACT_ROLES, UNMISTAKABLE, NoRelationError, ends_only, find_columns
from kgvet.formats.layouts import kgtk
from kgvet.formats.layouts.column_order import are_fractions
from kgvet.formats.layouts.downloads import texts_beside
from kgvet.formats.layouts.layout import Column, Layout, Statement, heading_among
from kgvet.formats.layouts.property_graphs import id_column
from kgvet.settings import ReadSettings

_MEASURES = "weight|score|confidence|count|distance|dist|date|time|year"
_TRUE, _FALSE = ("1", "true", "yes"), ("-1", "0", "false", "no")


def triples(headings: Sequence[str], columns: Sequence[int]) -> Layout:
    """With the facts in these columns. KGX's `negated` marks an edge as false."""
    subject, relation, object_ = (headings[at] for at in columns)
    of_kgtk = kgtk.edge(subject, relation, object_)
    edge = of_kgtk or Statement(id_column(subject), Column(relation), id_column(object_))
    return _around(edge, headings)


def pairs(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    """Two ends, for which the user names the relation."""
    headings = sample.columns
    if not settings.relation or find_columns(headings, FACT_ROLES):
        return None
    if not (ends := ends_only(headings, FACT_ROLES)):
        return None
    edge = Statement(Column(headings[ends[0]]), settings.relation, Column(headings[ends[1]]))
    return replace(_around(edge, headings), is_plain=False)


def with_truth(layout: Layout, labels: pl.Series) -> Layout:
    """A fourth column of 1 and -1, as data for classifying triples has, says which are true."""
    said = set(labels.drop_nulls().str.to_lowercase().unique())
    if said <= {*_TRUE, *_FALSE} and said != {"0"}:
        return replace(layout, negation=(labels.name, _FALSE))
    return layout


def require_relations(sample: pl.DataFrame, columns: Sequence[int]) -> None:
    """Refuses a column that stands where a header's relation should, and cannot be one."""
    relations = sample.to_series(columns[1]).drop_nulls().cast(pl.String)
    if len(relations) and relations.is_in(["Directed", "Undirected"]).all():  # Gephi's "Type".
        raise KgvetError("there is a direction where the relation should be. Use --columns.")
    if find_columns([relations.name], UNMISTAKABLE):
        return
    are_counts = heading_among([relations.name], _MEASURES) and relations.str.contains(r"\d").all()
    if are_counts or are_fractions(relations):
        raise NoRelationError(sample.columns)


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
