"""The tables of Gremlin, Neo4j and APOC, whose headings mark the ids and the ends.

Their other columns are properties, whatever their names.
"""

import re

import polars as pl

from kgvet.formats.headers import FACT_FIELDS, NoRelationError, find_columns
from kgvet.formats.layouts.layout import Column, Layout, Statement, heading_among
from kgvet.formats.layouts.nodes import node_properties, property_of
from kgvet.settings import ReadSettings

_SPACE = r"(?:\((.*)\))?(?:\{.*\})?"
_ID, _START, _END = (rf"[\w.]*:{mark}{_SPACE}" for mark in ("id", "start_id", "end_id"))
_RELATIONS = {"relation": (*FACT_FIELDS["relation"][:-2], "labelE")}


def marked(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    """Gremlin's `~id` and `~from`, Neo4j's `:ID` and `:START_ID`, or APOC's `_id` and `_start`."""
    headings = sample.columns
    start = heading_among(headings, "~from", _START, "_start")
    end = heading_among(headings, "~to", _END, "_end")
    edge = None
    if start and end:
        edge = Statement(id_column(start), _relation(headings, settings), id_column(end))
    is_apoc = "_id" in headings and "_labels" in headings
    id_ = "_id" if is_apoc else None if edge else heading_among(headings, "~id", _ID)
    if not id_:
        # APOC's GraphML has an edge's label twice.
        is_twice = {"~label", "label"} <= set(headings) and sample["label"].equals(sample["~label"])
        return Layout(edge, companions={"label": "~label"} if is_twice else {}) if edge else None
    others = [each for each in headings if each not in (id_, "_start", "_end", "_type")]
    properties = node_properties(sample, node := id_column(id_), others, settings, by_look=is_apoc)
    return Layout(edge, node, properties, key=_key(id_, sample))


def apoc_json(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    """Records of nodes and relationships, whose ids are two series."""
    headings = sample.columns
    if "type" not in headings or not heading_among(headings, "labels", r"start\.id"):
        return None
    if not set(sample["type"].cast(pl.String).unique()) <= {"node", "relationship"}:
        return None
    edge, constants = None, {"type": "relationship"}
    if {"start.id", "label", "end.id"} <= set(headings):
        edge = Statement(Column("start.id"), Column("label"), Column("end.id"))
    ends = [each for each in headings if each.startswith(("start.", "end."))]
    companions = {each: each.split(".")[0] + ".id" for each in ends if not each.endswith(".id")}
    others = [each for each in headings if each == "labels" or each.startswith("properties.")]
    node = Column("id") if "id" in headings else None
    nodes = sample.filter(type="node")
    properties = node_properties(nodes, node, others, settings) if node and len(nodes) else ()
    return Layout(edge, node, properties, companions=companions, constants=constants, key="")


def id_column(heading: str) -> Column:
    """In Neo4j, `:START_ID(Movie)` has its own space of ids, which may repeat those of another."""
    found = re.fullmatch(rf"(?i)[\w.]*:(?:start_|end_)?id{_SPACE}", heading)
    return Column(heading, prefix=f"{found[1]}:" if found and found[1] else "")


def _relation(headings: list[str], settings: ReadSettings) -> Column | str:
    if heading := heading_among(headings, "~label", r"\w*:type", "_type"):
        return Column(heading)
    if settings.relation:
        return settings.relation
    if found := find_columns([property_of(heading)[0] for heading in headings], _RELATIONS):
        return Column(headings[found[0]])
    raise NoRelationError(headings)


def _key(heading: str, sample: pl.DataFrame) -> str:
    labels = sample.get_column("labels", default=None)
    is_apocs_graphml = (
        labels is not None and labels.dtype == pl.String and labels.str.starts_with(":").any()
    )
    if heading == "_id" or (heading == "~id" and is_apocs_graphml):
        return ""
    key = property_of(heading)[0].removeprefix("~") or "id"
    return key + ":int" * bool(re.search(r"(?i)id-type:\s*(?:int|long)", heading))
