"""Facts from N-Triples, N-Quads, Turtle, TriG and RDF/XML.

Unless asked to be strict, Oxigraph is run leniently, since real dumps hold IRIs that are not valid.
It then lets an unclosed quote or bracket swallow whole lines, which this module has to notice.
"""

import hashlib
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from xml.parsers import expat

import polars as pl
from pyoxigraph import Quad, RdfFormat, parse

from kgvet.errors import KgvetError
from kgvet.formats.opening import MAX_LINE, opened, read_lines
from kgvet.graph.fact import FACT
from kgvet.settings import ReadSettings

SYNTAXES = {
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "ttl": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "rdf": RdfFormat.RDF_XML,
}
_BATCH = 1 << 14
_STATEMENT = r"(?s)^(?:<([^>]*)>|(_:\S+)) <([^>]*)> (?:<([^>]*)>|([_\"].*))$"
_RUNAWAY_IRI = r'^[^"]*<[^<>(][^>]*[\n\r<]|\^\^<[^>"]*[\n\r<][^>"]*>$'
_MULTIPLYING_ENTITY = rb"<!ENTITY[^>]*&[^>]*&"
_TAG = rb"(?:[\"']@|lang=[\"'])([A-Za-z]+(?:-[A-Za-z0-9]+)+)"


def read_rdf(path: Path, syntax: str, settings: ReadSettings) -> tuple[pl.DataFrame, list[int]]:
    """The facts of all graphs in the file, and the lines that were skipped on request."""
    skipped: list[int] = []
    by_line = syntax in ("nt", "nq")
    batches = (
        _by_line(path, syntax, settings, skipped) if by_line else _whole(path, syntax, settings)
    )
    tables = (_facts(pl.Series(batch, dtype=pl.String), path) for batch in batches)
    table = pl.concat([pl.DataFrame(schema=dict.fromkeys(FACT, pl.String)), *tables])
    return _with_tags_as_spelt(table if by_line else _with_steady_blanks(table), path), skipped


def _by_line(
    path: Path, syntax: str, settings: ReadSettings, skipped: list[int]
) -> Iterator[list[str]]:
    """A batch must give one statement for each line. If not, it is halved to find the fault."""

    def statements(texts: list[str]) -> list[str]:
        quads = parse("\n".join(texts), SYNTAXES[syntax], lenient=not settings.strict)
        found = [str(quad.triple) for quad in quads]
        if len(found) != len(texts) or pl.Series(found).str.contains(_RUNAWAY_IRI).any():
            raise SyntaxError("expected one statement, with each bracket closed")
        return found

    def halving(batch: pl.DataFrame) -> Iterator[list[str]]:
        try:
            yield statements(batch["text"].to_list())
        except SyntaxError as error:
            if len(batch) > 1:
                for half in batch.iter_slices((len(batch) + 1) // 2):
                    yield from halving(half)
            elif settings.skip_bad_lines:
                skipped.append(batch["line"][0])
            else:
                remedy = "Mend the line, or skip such lines with --skip-bad-lines."
                raise _refusal(path, batch["line"][0], error, remedy) from None

    lines = read_lines(path, allow_nul=True).to_frame("text").with_row_index("line", 1)
    for batch in lines.filter(pl.col("text").str.contains(r"^\s*[^#\s]")).iter_slices(_BATCH):
        yield from halving(batch)


def _whole(path: Path, syntax: str, settings: ReadSettings) -> Iterator[list[str]]:
    """After an error there is no telling how much the parser would drop, so none is skipped."""
    if syntax == "rdf":
        _require_plain_xml(path)
    has_breaks = False
    try:
        with _quads(path, syntax, strict=settings.strict) as quads:
            while batch := [str(quad.triple) for quad in islice(quads, _BATCH)]:
                if len(odd := (texts := pl.Series(batch)).filter(texts.str.contains(_RUNAWAY_IRI))):
                    raise SyntaxError(f"an IRI lacks its closing bracket: {odd[0][:200]!r}")
                has_breaks |= texts.str.contains(r"\\[nr]").any()
                yield batch
        if has_breaks and not settings.strict:
            _require_closed_quotes(path, syntax)
    except SyntaxError as error:
        remedy = "Mend it. If the file has one triple a line, try --format nt --skip-bad-lines."
        raise _refusal(path, error.lineno, error, remedy) from None
    except MemoryError:
        raise KgvetError(f"{path.name}: a term has at most {MAX_LINE:,} bytes.") from None


@contextmanager
def _quads(path: Path, syntax: str, *, strict: bool) -> Iterator[Iterator[Quad]]:
    with opened(path) as file:
        mark = len(BOM_UTF8) * (file.read(len(BOM_UTF8)) == BOM_UTF8)
    with opened(path) as file:
        file.read(mark)
        base = path.resolve().as_uri() if strict else None
        yield parse(file, SYNTAXES[syntax], base_iri=base, lenient=not strict)


def _require_closed_quotes(path: Path, syntax: str) -> None:
    """Only the strict parser tells a long literal from a short one that ran over its line."""
    with _quads(path, syntax, strict=True) as quads:
        while syntax != "rdf":
            try:
                if next(quads, None) is None:
                    return
            except SyntaxError as error:
                if "line jump" in error.msg.lower():
                    raise


def _require_plain_xml(path: Path) -> None:
    """Oxigraph takes XML that stops between two elements for whole."""
    with opened(path) as file:
        if re.search(_MULTIPLYING_ENTITY, file.read(1 << 20)):
            raise KgvetError(f"{path.name}: an XML entity is made of several others. Write it out.")
    with opened(path) as file:
        try:
            expat.ParserCreate().ParseFile(file)
        except expat.ExpatError as error:
            raise KgvetError(f"{path.name} is cut short, or is not XML: {error}.") from None


def _refusal(path: Path, line: int | None, error: SyntaxError, remedy: str) -> KgvetError:
    cause = re.sub(r"^Parser error (?:at|between) .*?: ", "", error.msg)[:300].rstrip(".")
    return KgvetError(f"{path.name}{f', line {line}' if line else ''}: {cause}.\n{remedy}")


def _facts(statements: pl.Series, path: Path) -> pl.DataFrame:
    parts = statements.str.extract_groups(_STATEMENT).struct.unnest()
    table = parts.select(subject=pl.coalesce("1", "2"), relation="3", object=pl.coalesce("4", "5"))
    if len(odd := statements.filter(table["relation"].is_null())):
        raise KgvetError(f"{path.name}: a statement about a statement is not read: {odd[0][:300]}")
    return table


def _with_steady_blanks(table: pl.DataFrame) -> pl.DataFrame:
    """The parser labels anonymous nodes at random. Their labels here stay while the statements do,
    and change with them, so that a verdict never moves to another node."""
    ends = pl.concat([table["subject"], table["object"]])
    random = ends.filter(ends.str.contains("^_:[0-9a-f]{16,32}$")).unique(maintain_order=True)
    if random.is_empty():
        return table

    def labelled(start: str) -> pl.DataFrame:
        labels = start + pl.int_range(len(random), eager=True).cast(pl.String)
        return table.with_columns(pl.col("subject", "object").replace(random, labels))

    digest = hashlib.blake2s(labelled("_:").write_csv().encode(), digest_size=4).hexdigest()
    return labelled(f"_:n{digest}-")


def _with_tags_as_spelt(table: pl.DataFrame, path: Path) -> pl.DataFrame:
    """The parser turns en-US into en-us."""
    if not table["object"].str.contains(r'"@[a-z]+-[a-z0-9-]+$').any():
        return table
    spelt: dict[str, str] = {}
    with opened(path) as file:
        while lines := file.readlines(1 << 24):
            spelt |= {
                t.decode().lower(): t.decode()
                for t in sorted(set(re.findall(_TAG, b"".join(lines))))
            }
    parts = pl.col("object").str.extract_groups(r'(?s)^(".*"@)([a-z0-9-]+)$').struct
    return table.with_columns(
        object=(parts[0] + parts[1].replace(spelt)).fill_null(pl.col("object"))
    )
