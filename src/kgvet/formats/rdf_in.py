"""Facts from N-Triples, N-Quads, Turtle, TriG and RDF/XML."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from xml.parsers import expat

import polars as pl
from pyoxigraph import Quad, RdfFormat, parse

from kgvet.errors import KgvetError
from kgvet.formats.opening import MAX_LINE, opened
from kgvet.graph.fact import FACT
from kgvet.settings import ReadSettings

SYNTAXES = {
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "ttl": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "rdf": RdfFormat.RDF_XML,
}
_BY_LINE = ("nt", "nq")
_BATCH = 1 << 18
_STATEMENT = r"(?s)^(?:<([^>]*)>|(_:\S+)) <([^>]*)> (?:<([^>]*)>|([_\"].*))$"
_MULTIPLYING_ENTITY = rb"<!ENTITY[^>]*&[^>]*&"


def read_rdf(path: Path, syntax: str, settings: ReadSettings) -> tuple[pl.DataFrame, list[int]]:
    """The facts of all graphs in the file, and the lines that were skipped on request."""
    tables = [pl.DataFrame(schema=dict.fromkeys(FACT, pl.String))]
    skipped: list[int] = []
    with opened(path) as file:
        start = file.read(1 << 20)
    if syntax == "rdf" and re.search(_MULTIPLYING_ENTITY, start):
        raise KgvetError(f"{path.name}: an XML entity is made of several others. Write it out.")
    with opened(path) as file:
        file.read(len(BOM_UTF8) * start.startswith(BOM_UTF8))
        base = path.resolve().as_uri() if settings.strict and syntax not in _BY_LINE else None
        quads = parse(file, SYNTAXES[syntax], base_iri=base, lenient=not settings.strict)
        statements = _statements(quads, path, syntax, settings, skipped)
        while batch := list(islice(statements, _BATCH)):
            tables.append(_facts(pl.Series(batch), path))
    table = pl.concat(tables)
    if syntax == "rdf" and not _ends_its_root(path):
        raise KgvetError(f"{path.name} is cut short: its root element does not end.")
    return table if syntax in _BY_LINE else _with_steady_blanks(table), sorted(set(skipped))


def _statements(
    quads: Iterator[Quad], path: Path, syntax: str, settings: ReadSettings, skipped: list[int]
) -> Iterator[str]:
    while True:
        try:
            for quad in quads:
                yield str(quad.triple)
        except MemoryError:
            raise KgvetError(f"{path.name}: a term has at most {MAX_LINE:,} bytes.") from None
        except SyntaxError as error:
            # After an error in Turtle or XML there is no telling how much the parser would drop.
            if syntax in _BY_LINE and settings.skip_bad_lines:
                skipped.append(error.lineno or 0)
                continue
            place = f"{path.name}, line {error.lineno}" if error.lineno else path.name
            cause = re.sub(r"^Parser error (?:at|between) .*?: ", "", error.msg)[:300]
            remedy = "Mend the line, or skip such lines with --skip-bad-lines."
            if syntax not in _BY_LINE:
                remedy = (
                    "Mend it. If the file has one triple a line, try --format nt --skip-bad-lines."
                )
            raise KgvetError(f"{place}: {cause.rstrip('.')}.\n{remedy}") from None
        return


def _facts(statements: pl.Series, path: Path) -> pl.DataFrame:
    parts = statements.str.extract_groups(_STATEMENT).struct.unnest()
    table = parts.select(subject=pl.coalesce("1", "2"), relation="3", object=pl.coalesce("4", "5"))
    if len(odd := statements.filter(table["relation"].is_null())):
        raise KgvetError(f"{path.name}: a statement about a statement is not read: {odd[0][:300]}")
    return table


def _with_steady_blanks(table: pl.DataFrame) -> pl.DataFrame:
    """The parser labels anonymous nodes at random, and verdicts need the same label each time."""
    ends = pl.concat([table["subject"], table["object"]])
    random = ends.filter(ends.str.contains("^_:[0-9a-f]{16,32}$")).unique(maintain_order=True)
    labels = "_:anonymous" + pl.int_range(len(random), eager=True).cast(pl.String)
    return table.with_columns(pl.col("subject", "object").replace(random, labels))


def _ends_its_root(path: Path) -> bool:
    """Oxigraph takes XML that stops between two elements for whole."""
    parser = expat.ParserCreate()
    with opened(path) as file:
        try:
            parser.ParseFile(file)
        except expat.ExpatError:
            return False
    return True
