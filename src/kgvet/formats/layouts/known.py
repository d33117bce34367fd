"""The table of the layouts that are known by their headings."""

from collections.abc import Callable

import polars as pl

from kgvet.formats.layouts import (
    downloads,
    extracted,
    kgtk,
    nodes,
    primekg,
    property_graphs,
    triples,
)
from kgvet.formats.layouts.layout import Layout
from kgvet.settings import ReadSettings

SAMPLE = 20_000
"""So many rows at least, if there are as many, are looked at to tell a table's layout."""

Recogniser = Callable[[pl.DataFrame, ReadSettings], Layout | None]

_KNOWN: tuple[Recogniser, ...] = (
    extracted.entities,
    extracted.relationships,
    property_graphs.marked,
    property_graphs.apoc_json,
    primekg.edges,
    primekg.nodes,
    triples.pairs,
    kgtk.nodes,
    nodes.node_table,
    downloads.download,
)
_CHOSEN: dict[str, tuple[Recogniser, ...]] = {
    "triples": (),
    "nodes": (nodes.node_table,),
    "wide": (downloads.download,),
}


def known_layout(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    """None for a table of triples, and for one that is not understood."""
    recognisers = _CHOSEN[settings.layout] if settings.layout else _KNOWN
    found = (each(sample, settings) for each in recognisers if not settings.columns)
    return next(filter(None, found), None)
