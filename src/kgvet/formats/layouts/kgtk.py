"""KGTK's files of edges and of nodes, whose cells are terms in KGTK's own spelling."""

import polars as pl

from kgvet.formats.annotations import KGTK_TEXT, KGTK_WORDS
from kgvet.formats.headers import FACT_FIELDS, ends_only
from kgvet.formats.layouts.layout import Column, Layout, Statement, heading_among
from kgvet.settings import ReadSettings


def nodes(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    """Each heading is a property."""
    if not (id_ := heading_among(sample.columns, "id")):
        return None
    if id_ != sample.columns[0] or ends_only(sample.columns, FACT_FIELDS):
        return None
    texts = (column for column in sample if column.dtype == pl.String)
    has_tags = any(column.str.contains(KGTK_TEXT).any() for column in texts)
    if not (has_tags or heading_among(sample.columns, "P[0-9]+")):
        return None
    properties = (
        Statement(Column(id_), KGTK_WORDS.get(each, each), Column(each, "kgtk", separators="|"))
        for each in sample.columns
        if each != id_
    )
    return Layout(node=Column(id_), properties=tuple(properties), key=id_)


def edge(subject: str, relation: str, object_: str) -> Statement | None:
    """For the columns with these headings, if they are KGTK's."""
    if (subject.lower(), object_.lower()) != ("node1", "node2"):
        return None
    return Statement(Column(subject), Column(relation, "kgtk relations"), Column(object_, "kgtk"))
