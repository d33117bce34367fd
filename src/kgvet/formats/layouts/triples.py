"""Tables with a column each for the subject, the relation and the object."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.headers import FACT_ROLES, NoRelationError, ends_only, find_columns
from kgvet.formats.layouts import kgtk
from kgvet.formats.layouts.downloads import texts_beside
from kgvet.formats.layouts.layout import Column, Layout, Statement, heading_among
from kgvet.formats.layouts.property_graphs import id_column
from kgvet.formats.notes import SourceNotes
from kgvet.settings import ReadSettings

FRACTION = r"^[+-]?[0-9]*[.,][0-9]+(?:[eE][+-]?[0-9]+)?$"
_MEASURES = "weight|score|confidence|count|distance|dist|date|time|year"
_TRUE, _FALSE = ("1", "true", "yes"), ("-1", "0", "false", "no")
_FEWEST, _FAR_MORE = 10, 5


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
    if heading_among([relations.name], _MEASURES) or _are_fractions(relations):
        raise NoRelationError(sample.columns)


def in_order(sample: pl.DataFrame, columns: Sequence[int], notes: SourceNotes) -> list[int]:
    """The columns of subject, relation and object, where no header names them.

    Relations are few, and are seldom subjects. That tells head, tail, relation from the rest.
    """
    first, middle, last = (
        sample.to_series(at).drop_nulls().cast(pl.String).unique() for at in columns
    )

    def among(terms: pl.Series, others: pl.Series) -> float:
        return int(terms.is_in(others.implode()).sum()) / max(len(terms), 1)

    many, linked, last_linked = len(middle) >= _FEWEST, among(middle, first), among(last, first)
    few_last = many and min(len(first), len(middle)) >= _FAR_MORE * len(last)
    turned = few_last and linked >= 0.2
    if not all(terms.str.contains("^[0-9]+$").all() for terms in (first, middle, last)):
        turned |= many and linked >= 0.2 and len(middle) >= _FAR_MORE * len(last)
        turned |= many and linked >= 0.5 and len(middle) > len(last)
        turned &= last_linked < 0.1
    known = pl.Series(sorted(notes.turned_relations), dtype=pl.String)
    turned |= among(last, known) > max(0.5, among(middle, known))
    numbers = [at + 1 for at in columns]

    if _are_fractions(middle) or (_are_fractions(last) and len(middle) > 2 and linked >= 0.5):
        raise KgvetError(
            "this looks like pairs with a number each, and no column holds relations.\n"
            "Name their relation with --relation, or choose the columns with --columns."
        )
    if turned:
        notes.turned_relations.update(last)
        notes.remark(f"{notes.name} is read in the order head, tail, relation.")
        return [columns[0], columns[2], columns[1]]
    if few_last and last_linked < 0.5:
        raise _no_relations(len(middle), numbers, (0, 2, 1), "head, tail, relation")
    if many and len(middle) >= _FAR_MORE * len(first) and among(middle, last) >= 0.3:
        raise _no_relations(len(middle), numbers, (1, 0, 2), "relation, head, tail")
    return list(columns)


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


def _are_fractions(terms: pl.Series) -> bool:
    fractions = terms.str.contains(FRACTION)
    return fractions.any() and (fractions | terms.str.contains("^[0-9]+$")).all()


def _no_relations(count: int, numbers: list[int], order: Sequence[int], words: str) -> KgvetError:
    turned, usual = (",".join(str(numbers[at]) for at in each) for each in (order, range(3)))
    return KgvetError(
        f"column {numbers[1]} has {count:,} different terms, and does not look like relations.\n"
        f"If the column order is {words}, give --columns {turned}. If each row describes a node, "
        f"give --layout nodes. --columns {usual} reads it as it is."
    )
