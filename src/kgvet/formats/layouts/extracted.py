"""The graphs that GraphRAG and LightRAG extract from text.

Their nodes go by their names, and have much bookkeeping that says nothing about the world.
"""

import polars as pl

from kgvet.formats.annotations import DESCRIPTION
from kgvet.formats.headers import FACT_FIELDS, find_columns
from kgvet.formats.layouts.layout import TYPE, Column, Layout, Statement, heading_among
from kgvet.settings import ReadSettings

RELATED = "related_to"
"""The relation of an edge that only has a description."""


def entities(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    headings = sample.columns
    if heading_among(headings, "human_readable_id", "text_unit_ids"):
        id_, type_ = heading_among(headings, "title", "name"), heading_among(headings, "type")
    elif {"title", "type", "description"} <= set(headings) and _has_uuids_or_no_ids(sample):
        id_, type_ = "title", "type"
    elif "source_id" in headings or set(headings) <= {"~id", "entity_type", "description"}:
        id_, type_ = heading_among(headings, "~id"), heading_among(headings, "entity_type")
    else:
        return None
    if not (id_ and type_) or find_columns(headings, FACT_FIELDS):
        return None
    properties = [Statement(node := _column(sample, id_), TYPE, _column(sample, type_))]
    if "description" in headings:
        properties.append(Statement(node, DESCRIPTION, Column("description", "literals")))
    return Layout(node=node, properties=tuple(properties), key=id_.replace("~", "entity_"))


def relationships(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    headings = sample.columns
    start, end = (heading_among(headings, *e) for e in (("~from", "source"), ("~to", "target")))
    if not (start and end and heading_among(headings, "keywords", "description")):
        return None
    has_column_between = abs(headings.index(start) - headings.index(end)) > 1
    if has_column_between or find_columns(headings, {"relation": FACT_FIELDS["relation"]}):
        return None
    keywords = heading_among(headings, "keywords")
    relation = settings.relation or (_column(sample, keywords) if keywords else RELATED)
    return Layout(Statement(_column(sample, start), relation, _column(sample, end)))


def _column(sample: pl.DataFrame, heading: str) -> Column:
    """Earlier releases keep the quotes that the language model wrote."""
    is_quoted = sample[heading].dtype == pl.String and sample[heading].str.starts_with('"').any()
    return Column(heading, "quoted" if is_quoted else "terms")


def _has_uuids_or_no_ids(sample: pl.DataFrame) -> bool:
    """Whether the edges cannot be expected to go by these ids."""
    if heading_among(sample.columns, r".*[~:_]id\b.*"):
        return False
    return "id" not in sample or sample["id"].cast(pl.String).str.contains("^[0-9a-f-]{32,}$").all()
