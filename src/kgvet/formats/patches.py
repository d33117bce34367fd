"""A patch, or a table of facts, in each format."""

import io
from typing import NamedTuple

import polars as pl

from kgvet.errors import KgvetError, require_choice
from kgvet.formats import rdf_out
from kgvet.formats.readable import READABLE
from kgvet.formats.spreadsheets import guarded
from kgvet.repair.patch import summary
from kgvet.repair.placing import DEFAULT_GRAPH

TABLES = ("tsv", "csv", "parquet")
GRAPHS = (*TABLES, "nt", "nq", "trig")
PATCHES = (*GRAPHS, "sparql", "quickstatements", "cypher", *READABLE)
_SPELLINGS = {
    **dict.fromkeys(("ru", "rq", "sparql-update"), "sparql"),
    **dict.fromkeys(("ntriples", "n-triples"), "nt"),
    **dict.fromkeys(("nquads", "n-quads"), "nq"),
    "qs": "quickstatements",
    **dict.fromkeys(("cql", "cyp"), "cypher"),
}


class Rendered(NamedTuple):
    data: bytes
    patch: pl.DataFrame
    """The rows that it holds."""
    set_aside: pl.DataFrame
    """The rows that its format cannot hold, each with the `reason`."""


def format_of(format: str | None, choices: tuple[str, ...]) -> str:
    """From a format's name or a file's extension."""
    name = str(format or "tsv").removeprefix(".").lower()
    require_choice("format", name := _SPELLINGS.get(name, name), choices)
    return name


def table_bytes(
    table: pl.DataFrame, format: str, remark: str | None = None, *, header: bool = True
) -> bytes:
    """Only Parquet has a place for a `remark` that no reader would take for a row."""
    data = io.BytesIO()
    if format == "parquet":
        table.write_parquet(data, metadata={"kgvet": remark} if remark else None)
        return data.getvalue()
    table = table.with_columns(pl.col(pl.List(pl.String)).list.join(" "))
    table = table.with_columns(guarded(column) for column in table if column.dtype == pl.String)
    headings = pl.Series(table.columns)
    table.columns = headings.zip_with(headings == "subject", guarded(headings)).to_list()
    table.write_csv(data, separator="\t" if format == "tsv" else ",", include_header=header)
    return data.getvalue()


def render_commands(spelt: pl.DataFrame) -> Rendered:
    """From rows that each have their `text`, or the `reason` why they have none."""
    written = spelt.filter(pl.col("reason").is_null())
    return _rendered(spelt, "".join(written["text"] + "\n"))


def render_patch(patch: pl.DataFrame, format: str, spelling: rdf_out.Spelling) -> Rendered:
    """As a table, or in RDF."""
    if format in TABLES:
        nothing = patch.clear().with_columns(reason=pl.lit(""))
        return Rendered(table_bytes(patch, format, summary(patch)), patch, nothing)
    if format == "nt" and "graphs" in patch and (patch["graphs"] != [DEFAULT_GRAPH]).any():
        raise no_named_graphs()

    spelt = rdf_out.spelt_patch(patch, spelling)
    return _rendered(spelt, rdf_out.patch_text(spelt.filter(pl.col("reason").is_null()), format))


def _rendered(spelt: pl.DataFrame, text: str) -> Rendered:
    written, set_aside = spelt.filter(pl.col("reason").is_null()), spelt.drop_nulls("reason")
    return Rendered(text.encode(), written.drop("text", "reason"), set_aside.drop("text"))


def no_named_graphs() -> KgvetError:
    return KgvetError("N-Triples would merge the named graphs into one. Export N-Quads (.nq).")
