"""The table of the kinds of file that a graph comes in, and how each is told."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.layouts.layout import Edits, Table
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import extension, opened
from kgvet.formats.readers import (
    graphml,
    json_records,
    openke,
    parquet,
    rdf,
    text,
    wikidata_json,
    workbooks,
)
from kgvet.settings import ReadSettings


@dataclass(frozen=True)
class Kind:
    """It gives `facts`, or `tables` that state them."""

    extensions: tuple[str, ...] = ()
    """These extensions identify the kind of file beyond doubt."""
    sign: bytes | None = None
    """How such a file starts."""
    facts: Callable[[Path, ReadSettings, SourceNotes], Iterator[pl.DataFrame]] | None = None
    tables: Callable[[Path, ReadSettings, SourceNotes], Iterator[Table]] | None = None
    rewritten: Callable[[Path, Edits, SourceNotes], Iterator[bytes]] | None = None
    """Gives a file of tables again, with some edits."""


def _rdf(syntax: str, *extensions: str, sign: bytes | None = None) -> Kind:
    return Kind(extensions, sign, partial(rdf.facts, syntax))


_XML = rb"(?s)(?:<!--.*?-->\s*|<[?!][^>]*>\s*|\]>\s*)*+"

KINDS = {
    "parquet": Kind(
        ("parquet", "pq"), rb"PAR1[\x00-\x1f]", None, parquet.tables, parquet.rewritten
    ),
    "excel": Kind(
        ("xlsx", "xlsm", "xlsb", "xls", "ods"),
        rb"(?s)PK\x03\x04.*?(?:xl/|\[Content_Types\]|opendocument\.spreadsheet)",
        tables=workbooks.tables,
    ),
    "graphml": Kind(("graphml",), _XML + rb"<graphml", None, graphml.tables, graphml.rewritten),
    "rdf": _rdf("rdf", sign=rb"<\?xml|<rdf:RDF|<!DOCTYPE rdf"),
    "ttl": _rdf(
        "ttl", "ttl", "turtle", "n3", "shacl", "ttls", sign=rb"(?i)@?(?:prefix +[\w-]*: *|base +)<"
    ),
    "trig": _rdf("trig", "trig"),
    "nt": _rdf("nt", "nt", "ntriples"),
    "nq": _rdf("nq", "nq", "nquads", sign=rb"(?:<[^<>\s]+>|_:\S+) +<[^<>\s]+> +[<_\"]"),
    "jsonld": _rdf(
        "jsonld", "jsonld", "json-ld", sign=rb'(?s)[\[{].{0,2000}?"@(?:context|id|graph)"\s*:'
    ),
    "wikidata": Kind(sign=wikidata_json.SIGN, facts=wikidata_json.facts),
    "json": Kind(
        sign=rb'(?:\[\s*)*(?:\{\s*"[^"\n]*"\s*:|\[\s*\[\s*["\d\]])|\["[^\n]*"\]\r?\n',
        tables=json_records.tables,
        rewritten=json_records.rewritten,
    ),
    "openke": Kind(sign=rb"\d+[ \r]*\n\d+[ \t]+\d+[ \t]+\d+[ \t\r]*(?:\n|$)", facts=openke.facts),
    "table": Kind(tables=text.tables, rewritten=text.rewritten),
}
_LAST_RESORT = {"rdf": "rdf", "json": "json", "jsonl": "json", "ndjson": "json"}

_AS_RDF = "Save it as Turtle or RDF/XML, say with Protégé's Save as, or with `robot convert`."
_AS_GRAPHML = "Export it as GraphML, or as CSV."
_NOT_READ = {
    _XML + rb"<(?:owl:)?Ontology\b": f"OWL/XML. {_AS_RDF}",
    rb"Prefix ?\( ?\w*: ?=|Ontology ?\(\s*<": f"OWL's functional syntax. {_AS_RDF}",
    rb"(?:Prefix: +\w*:|Ontology:) +<": f"OWL's Manchester syntax. {_AS_RDF}",
    rb"format-version: ": f"OBO. {_AS_RDF}",
    _XML + rb"<(?i:trix)\b": "TriX. Save it as N-Quads or TriG.",
    rb"\$HDT": "HDT. Turn it into N-Triples with hdt2rdf.",
    _XML + rb"<sparql\b": "SPARQL's XML results. Download them as CSV, TSV or JSON.",
    _XML + rb"<gexf\b": f"GEXF. {_AS_GRAPHML}",
    rb"(?:Creator .*\s+)?graph\s+\[\s": f"GML. {_AS_GRAPHML}",
    rb"(?:strict )?(?:di)?graph\b[^\n,\t]*\{": f"Graphviz's DOT. {_AS_GRAPHML}",
    rb":begin\s|(?:CREATE|MERGE) (?:\(\w*:|CONSTRAINT |INDEX )|UNWIND \[": f"Cypher. {_AS_GRAPHML}",
    rb"(?i:<!doctype html|<html\b)": "a web page. Download the raw file.",
    rb"version https://git-lfs": "a pointer of Git LFS. Fetch the file with `git lfs pull`.",
    rb"SQLite format 3": "an SQLite database. Export its edges as CSV.",
    rb"%PDF-": "a PDF document, and no graph.",
    rb"(?s).{257}ustar[\x00 ]": "a tar archive. Unpack it, and give the folder.",
}
_ZIP = "a zip archive. Unpack it, and give the folder."


def format_of_file(path: Path) -> str:
    """By the extension where that names one; else by how the file starts."""
    with opened(path) as file:
        start = re.sub(rb"\A(?:\xef\xbb\xbf)?(?:\s|#.*)*", b"", file.read(1 << 16))
    for sign, what in _NOT_READ.items():
        if re.match(sign, start):
            raise KgvetError(f"{path.name} is {what}")
    by_extension = (name for name, kind in KINDS.items() if extension(path) in kind.extensions)
    by_sign = (name for name, kind in KINDS.items() if kind.sign and re.match(kind.sign, start))
    if found := next(by_extension, None) or next(by_sign, None):
        return found
    if start.startswith(b"PK\x03\x04"):
        raise KgvetError(f"{path.name} is {_ZIP}")
    return _LAST_RESORT.get(extension(path), "table")
