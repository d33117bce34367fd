"""The whole repaired graph: all that came in, apart from the patch."""

import logging
from collections.abc import Iterator, Mapping

import polars as pl

from kgvet.formats.notes import GRAPH, distinct_names
from kgvet.formats.patches import TABLES, no_named_graphs, table_bytes
from kgvet.formats.rdf_out import Spelling, graph_text
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT
from kgvet.graph.provenance import OTHER
from kgvet.repair.conflicts import ADDS
from kgvet.repair.placing import DEFAULT_GRAPH

_BLOCK = 1 << 19
_log = logging.getLogger("kgvet")


def graph_pieces(
    dump: Dump,
    rows: pl.LazyFrame | None,
    layout: Mapping[str, str],
    patch: pl.DataFrame,
    format: str,
    spelling: Spelling,
) -> Iterator[bytes]:
    """`rows` and `layout` are those of the sources, if they held more than the graph does."""
    schema = pl.Schema(dict.fromkeys(FACT, pl.String)) if rows is None else rows.collect_schema()
    others = [name for name in schema if name.startswith(OTHER)]
    blocks = _repaired(dump, rows, patch, schema)
    if format in TABLES:
        headings = _headings(schema.names(), layout)
        tables = (block.select(list(headings)).rename(headings) for block in blocks)
        if format == "parquet":
            yield table_bytes(pl.concat(tables), format)
        else:
            yield from (table_bytes(each, format, header=not at) for at, each in enumerate(tables))
        return
    if format == "nt" and GRAPH in schema:
        raise no_named_graphs()
    for block in blocks:
        yield graph_text(block.filter(~dump.negates(block)), spelling, format).encode()
    if others:
        names = ", ".join(name.removeprefix(OTHER) for name in others)
        _log.warning(f"RDF has no place for the columns {names}. A table keeps them.")


def _repaired(
    dump: Dump, rows: pl.LazyFrame | None, patch: pl.DataFrame, schema: pl.Schema
) -> Iterator[pl.DataFrame]:
    for block in _statements(dump) if rows is None else _in_blocks(rows):
        yield block.join(patch, FACT, "anti", maintain_order="left")
    added = patch.filter(ADDS)
    if "graphs" in added:
        graph = pl.col("graphs").list.first().replace(DEFAULT_GRAPH, None)
        added = added.with_columns(graph.alias(GRAPH))
    yield added.match_to_schema(schema, missing_columns="insert", extra_columns="ignore")


def _statements(dump: Dump) -> Iterator[pl.DataFrame]:
    for start in range(0, len(dump.graph.facts), _BLOCK):
        yield dump.graph.decode(dump.graph.facts[start : start + _BLOCK])
    yield from dump.texts.unique(maintain_order=True).collect().iter_slices(_BLOCK)


def _in_blocks(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    for start in range(0, rows.select(pl.len()).collect().item(), _BLOCK):
        yield rows.slice(start, _BLOCK).collect()


def _headings(columns: list[str], layout: Mapping[str, str]) -> dict[str, str]:
    """The sources' headings, if they all had the same; else the usual three, then the others."""
    if layout.keys() == set(columns):
        return dict(layout)
    headings = distinct_names(name.removeprefix(OTHER) for name in columns)
    return dict(zip(columns, headings, strict=True))
