"""Sends a patch to a store, and finds out which of its changes the store still lacks."""

import re
from urllib.parse import urlsplit

import polars as pl

from kgvet.formats.rdf_out import iri
from kgvet.formats.stores.sparql import Endpoint
from kgvet.progress import progress_bar
from kgvet.repair.conflicts import ADDS
from kgvet.repair.placing import DEFAULT_GRAPH

_AT_ONCE, _LITERALS_AT_ONCE = 250, 50
"""Virtuoso refuses a request with many more."""


def query_address(update_address: str) -> str:
    """Where a store most likely takes queries, given where it takes updates."""
    parts = urlsplit(update_address)
    path = re.sub("/update/?$", "/query", re.sub("/statements/?$", "", parts.path))
    return parts._replace(path=path).geturl()


def as_quads(patch: pl.DataFrame) -> pl.DataFrame:
    """From the rows of `spelt_patch`: one for each graph that a change goes to."""
    if "graphs" not in patch:
        return patch.with_columns(graph=pl.lit(DEFAULT_GRAPH))
    return patch.explode("graphs", empty_as_null=False).rename({"graphs": "graph"})


def are_due(endpoint: Endpoint, quads: pl.DataFrame) -> pl.Series:
    """Whether each row would change the store. One row of numbers is safe from any cap on rows."""
    held: list[int] = []
    groups = quads.with_row_index("row").group_by("graph", pl.col("object").str.starts_with('"'))
    for (graph, are_literals), rows in groups:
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
