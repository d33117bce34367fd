"""PrimeKG's edges, each of which describes both of its ends, and its nodes.

A node goes by its index, since the ids of its many sources clash.
"""

import polars as pl

from kgvet.formats.annotations import DESCRIPTION, NAME
from kgvet.formats.layouts.layout import TYPE, Column, Layout, Statement
from kgvet.settings import ReadSettings


def edges(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    if not {"relation", "x_index", "y_index"} <= set(headings := sample.columns):
        return None
    companions = {
        h: f"{h[0]}_index" for h in headings if h[:2] in ("x_", "y_") and h[2:] != "index"
    }
    texts = tuple(
        Statement(
            Column(term), NAME if "name" in heading else DESCRIPTION, Column(heading, "literals")
        )
        for heading, term in companions.items()
        if heading[2:] in ("name", "type")
    )
    if "display_relation" in headings:
        companions["display_relation"] = "relation"
    edge = Statement(Column("x_index"), Column("relation"), Column("y_index"))
    return Layout(edge, texts=texts, companions=companions)


def nodes(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    if not {"node_index", "node_type", "node_name"} <= set(sample.columns):
        return None
    node = Column("node_index")
    name = Statement(node, NAME, Column("node_name", "literals"))
    properties = Statement(node, TYPE, Column("node_type")), name
    return Layout(node=node, properties=properties, key="node_index")
