"""Sends a patch to a store, and finds out which of its changes the store still lacks."""

import re

import polars as pl

from kgvet.formats.rdf_out import iri
from kgvet.formats.stores.sparql import Endpoint
from kgvet.graph.terms import XSD
from kgvet.progress import progress_bar
from kgvet.repair.conflicts import ADDS
from kgvet.repair.placing import DEFAULT_GRAPH

_AT_ONCE, _LITERALS_AT_ONCE = 250, 50
"""Virtuoso refuses a request with many more."""


def query_address(update_address: str) -> str:
    """Where a store most likely takes queries, given where it takes updates."""
    address, mark, query = update_address.partition("?")
    return re.sub("/update/?$", "/query", re.sub("/statements/?$", "", address)) + mark + query


def as_quads(endpoint: Endpoint, patch: pl.DataFrame, into: str | None) -> pl.DataFrame:
    """From the rows of `spelt_patch`: one for each graph that a change may go to.

    Where the patch knows of no named graphs, its additions go `into` one or to the default graph,
    and its removals to each that may hold them.
    """
    has_graphs = endpoint.has_named_graphs()
    if endpoint.is_virtuoso:  # It keeps "x" and "x"^^xsd:string apart.
        texts = patch.filter(~ADDS, pl.col("text").str.ends_with('"'))
        patch = pl.concat([patch, texts.with_columns(pl.col("text") + f"^^<{XSD}string>")])
    if "graphs" in patch:
        return patch.explode("graphs", empty_as_null=False).rename({"graphs": "graph"})
    quads = patch.with_columns(
        graph=pl.when(ADDS).then(pl.lit(into or DEFAULT_GRAPH)).otherwise(pl.lit(DEFAULT_GRAPH))
    )
    if (removals := quads.filter(~ADDS)).is_empty() or not has_graphs:
        return quads
    named = removals.clear()
    for batch in removals.iter_slices(_LITERALS_AT_ONCE):
        pattern = " UNION ".join(f"{{ GRAPH ?g {{ {text} }} }}" for text in batch["text"])
        query = f'SELECT (GROUP_CONCAT(DISTINCT STR(?g); SEPARATOR=" ") AS ?all) {{ {pattern} }}'
        for graph in (g for row in endpoint.rows(query) for g in row.get("all", "").split()):
            rows = batch.with_columns(graph=pl.lit(graph))
            named = pl.concat([named, rows.filter(are_due(endpoint, rows))])
    return pl.concat([quads.join(named, "text", "anti") if endpoint.is_a_union() else quads, named])


def are_due(endpoint: Endpoint, quads: pl.DataFrame) -> pl.Series:
    """Whether each row would change the store. One row of numbers is safe from any cap on rows."""
    held: list[int] = []
    batches = quads.with_row_index("row").group_by("graph", pl.col("object").str.starts_with('"'))
    for (graph, are_literals), rows in batches:
        for batch in rows.select("row", "text").iter_slices(
            _LITERALS_AT_ONCE if are_literals else _AT_ONCE
        ):
            if are_literals:  # In VALUES, Virtuoso does not match a literal that has a language.
                each = (
                    f'{{ {_in_graph(graph, text)} BIND("{row}" AS ?row) }}'
                    for row, text in batch.rows()
                )
                pattern = "\nUNION ".join(each)
            else:
                values = "".join(f'("{row}" {text})\n' for row, text in batch.rows())
                pattern = f"VALUES (?row ?s ?p ?o) {{\n{values}}} {_in_graph(graph, '?s ?p ?o')}"
            query = f'SELECT (GROUP_CONCAT(?row; SEPARATOR=" ") AS ?rows) WHERE {{ {pattern} }}'
            held += (int(n) for row in endpoint.rows(query) for n in row.get("rows", "").split())
    return quads.select(pl.int_range(pl.len()).is_in(held) != ADDS).to_series()


def send(endpoint: Endpoint, quads: pl.DataFrame, at_once: int = _AT_ONCE) -> None:
    """The removals go first."""
    sent = 0
    with progress_bar("Applying") as report:
        for verb, rows in (("DELETE", quads.filter(~ADDS)), ("INSERT", quads.filter(ADDS))):
            for batch in rows.iter_slices(at_once):
                graphs = batch.group_by("graph", maintain_order=True).agg(
                    (pl.col("text") + " .\n").str.join("")
                )
                data = "".join(_in_graph(graph, text) for graph, text in graphs.rows())
                endpoint.update(f"{verb} DATA {{\n{data}}}")
                report(
                    (sent := sent + len(batch)) / len(quads), f"{sent:,} of {len(quads):,} changes"
                )


def _in_graph(graph: str, text: str) -> str:
    return text if graph == DEFAULT_GRAPH else f"GRAPH {iri(graph)} {{\n{text}}}\n"
