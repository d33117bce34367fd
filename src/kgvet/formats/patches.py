"""A patch, or a table of facts, in each format."""

import io
from collections.abc import Iterable, Iterator

import polars as pl

from kgvet.errors import require_choice
from kgvet.formats import rdf_out
from kgvet.formats.quickstatements import quickstatements
from kgvet.formats.spreadsheets import guarded
from kgvet.repair.patch import summary

TABLES = ("tsv", "csv", "parquet")
GRAPHS = (*TABLES, "nt")
PATCHES = (*GRAPHS, "sparql", "quickstatements")
_SPELLINGS = {
    **dict.fromkeys(("ru", "rq", "sparql-update"), "sparql"),
    **dict.fromkeys(("ntriples", "n-triples"), "nt"),
    "qs": "quickstatements",
}


def format_of(format: str | None, choices: tuple[str, ...]) -> str:
    """From a format's name or a file's extension."""
    name = str(format or "tsv").removeprefix(".").lower()
    require_choice("format", name := _SPELLINGS.get(name, name), choices)
    return name


def table_bytes(table: pl.DataFrame, format: str, remark: str | None = None) -> bytes:
    """Only Parquet has a place for a `remark` that no reader would take for a row."""
    data = io.BytesIO()
    if format == "parquet":
        table.write_parquet(data, metadata={"kgvet": remark} if remark else None)
    else:
        safe = table.with_columns(guarded(pl.col(pl.String)))
        safe.write_csv(data, separator="\t" if format == "tsv" else ",")
    return data.getvalue()


def graph_pieces(blocks: Iterable[pl.DataFrame], format: str, base: str | None) -> Iterator[bytes]:
    if format == "parquet":
        yield table_bytes(pl.concat(blocks), format)
        return
    for number, facts in enumerate(blocks):
        if format == "nt":
            yield rdf_out.n_triples(facts, base).encode()
        else:
            text = table_bytes(facts, format)
            yield text.partition(b"\n")[2] if number else text


def patch_bytes(patch: pl.DataFrame, format: str, base: str | None) -> bytes:
    if format in TABLES:
        return table_bytes(patch, format, summary(patch))
    if format == "quickstatements":
        return quickstatements(patch).encode()
    write = rdf_out.patch_n_triples if format == "nt" else rdf_out.patch_sparql
    return write(patch, base).encode()
