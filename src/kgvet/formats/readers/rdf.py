"""Facts from N-Triples, N-Quads, Turtle, TriG, RDF/XML and JSON-LD.

Unless asked to be strict, Oxigraph is run leniently, since real dumps hold IRIs that are not valid.
It then lets an unclosed quote or bracket swallow whole lines, which this module has to notice.
"""

import hashlib
import re
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from xml.parsers import expat

import polars as pl
from pyoxigraph import Quad, QuadParser, RdfFormat, parse

from kgvet.errors import KgvetError
from kgvet.formats.bad_lines import BadLines
from kgvet.formats.notes import GRAPH, SourceNotes
from kgvet.formats.opening import MAX_LINE, line_blocks, opened, require_utf8
from kgvet.formats.readers.rdf_star import ANNOTATED_LINE, RANDOM_LABEL, without_annotations
from kgvet.formats.wikidata import direct_claims
from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.graph.terms import XSD
from kgvet.settings import ReadSettings

SYNTAXES = {
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "ttl": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "rdf": RdfFormat.RDF_XML,
    "jsonld": RdfFormat.JSON_LD,
}
_BATCH, _ENOUGH_BAD_LINES = 1 << 16, 100
_PLAIN_IRI = r"<[^\x00-\x20<>\\]+>"
_PLAIN_LITERAL = (
    r'"[^"\\\x00-\x1f\x7f\uFFFE\uFFFF]*"'
    rf"(?:@[a-z]{{2,3}}|\^\^<{re.escape(XSD)}[^s\W][A-Za-z]*>)?"  # The parser drops xsd:string.
)
_PLAIN_LINE = rf"^(?:{_PLAIN_IRI} ){{2}}(?:{_PLAIN_IRI}|{_PLAIN_LITERAL}) \.$"
_PLAIN_QUAD = rf"^(?:{_PLAIN_IRI} ){{2}}(?:{_PLAIN_IRI}|{_PLAIN_LITERAL}) {_PLAIN_IRI} \.$"
_SPLITS_AT_SPACES = r'(?s)^(?:<[^ >]*>|_:\S+) <[^ >]*> (?:<[^>]*>$|[_"]|<<)'
_STATEMENT = r"(?s)^(?:<([^>]*)>|(_:\S+)) <([^>]*)> (?:<([^<>][^>]*|)>|([_\"<].*))$"
_RUNAWAY_IRI = r'^[^"]*<[^<>(][^>]*[\n\r<]|\^\^<[^>"]*[\n\r<][^>"]*>$'
_MULTIPLYING_ENTITY = rb"<!ENTITY[^>]*&[^>]*&"
_TAG = rb"(?:[\"']@|lang=[\"'])([A-Za-z]+(?:-[A-Za-z0-9]+)+)"


def facts(
    syntax: str, path: Path, settings: ReadSettings, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    """The facts of all graphs in the file, each with its graph if the syntax has named ones."""
    notes.is_rdf, notes.may_hold_more = True, SYNTAXES[syntax].supports_datasets
    if syntax in ("nt", "nq"):
        blocks = _by_line(line_blocks(path, allow_nul=True), syntax, settings, notes)
        blocks = without_annotations(blocks, notes)
    else:
        blocks = without_annotations(_whole(path, syntax, settings, notes), notes)
        blocks = _with_steady_blanks(blocks)
    tags = cache(partial(_spelt_tags, path))
    return _plain((_with_tags_as_spelt(block, tags) for block in blocks), settings, notes)


def facts_of_lines(
    texts: Iterable[pl.Series], settings: ReadSettings, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    """From N-Quads that are in no file."""
    notes.is_rdf = notes.may_hold_more = True
    spelt: dict[str, str] = {}

    def numbered() -> Iterator[pl.DataFrame]:
        count = 0
        for lines in texts:
            tagged = lines.filter(lines.str.contains('"@[A-Za-z]+-'))
            tags = tagged.str.extract(r'"@([A-Za-z0-9-]+) [^"]*$').drop_nulls().unique()
            spelt.update({tag.lower(): tag for tag in tags})
            yield lines.to_frame("text").with_row_index("line", count + 1)
            count += len(lines)

    blocks = without_annotations(_by_line(numbered(), "nq", settings, notes), notes)
    return _plain((_with_tags_as_spelt(block, spelt.copy) for block in blocks), settings, notes)


def _plain(
    blocks: Iterator[pl.DataFrame], settings: ReadSettings, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    return blocks if settings.layout == "triples" else direct_claims(blocks, notes)


def _by_line(
    blocks: Iterable[pl.DataFrame], syntax: str, settings: ReadSettings, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    """A batch must give one statement for each line. If not, it is halved to find the fault."""
    bad_lines = BadLines(
        settings, notes, "If it is Turtle, give --format ttl; if a table, --format table."
    )

    def statements(texts: list[str]) -> pl.DataFrame:
        quads = parse("\n".join(texts), SYNTAXES[syntax], lenient=not settings.strict)
        found = _as_text(quads, syntax)
        if len(found) != len(texts) or found["text"].str.contains(_RUNAWAY_IRI).any():
            raise SyntaxError("expected one statement, with each bracket closed")
        return found

    def halving(batch: pl.DataFrame, bad: dict[int, str]) -> Iterator[pl.DataFrame]:
        try:
            yield statements(batch["text"].to_list())
        except SyntaxError as error:
            if len(batch) == 1:
                bad[batch["line"][0]] = _cause(error)
                return
            for half in batch.iter_slices((len(batch) + 1) // 2):
                if settings.skip_bad_lines or len(bad) < _ENOUGH_BAD_LINES:
                    yield from halving(half, bad)

    for lines in blocks:
        lines = lines.filter(pl.col("text").str.contains(r"^\s*[^#\s]"))
        if (are_annotations := lines["text"].str.contains(ANNOTATED_LINE)).any():
            notes.left_out["annotation"] += int(are_annotations.sum())
            lines = lines.filter(~are_annotations)
        # Most lines of a dump are spelt just as the lenient parser would spell them again.
        plain = lines["text"].str.contains(_PLAIN_LINE) & (not settings.strict)
        frames = [
            _as_text([], syntax),
            lines.filter(plain).select(pl.col("text").str.strip_suffix(" .")),
        ]
        lines, bad = lines.filter(~plain), dict[int, str]()
        if syntax == "nq" and not settings.strict:
            plain = lines["text"].str.contains(_PLAIN_QUAD)
            frames.append(_quads_of(lines["text"].filter(plain)))
            lines = lines.filter(~plain)
        found = pl.concat([*frames, *halving(lines, bad)], how="diagonal")
        bad_lines.passed(len(found))
        if bad:
            bad_lines.found(list(bad), f"{next(iter(bad.values()))}.")
        yield _facts(found)
    bad_lines.require_most_good()


def _quads_of(plain: pl.Series) -> pl.DataFrame:
    """As `_as_text` gives them."""
    line = pl.col("text").str.strip_suffix("> .")
    graph = line.str.split(" <").list.last()
    triple = line.str.strip_suffix(graph).str.strip_suffix(" <")
    return plain.to_frame().select(triple, graph.alias(GRAPH))


def _whole(
    path: Path, syntax: str, settings: ReadSettings, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    """After an error there is no telling how much the parser would drop, so none is skipped."""
    if syntax == "rdf":
        _require_plain_xml(path)
    has_breaks = False
    try:
        with _quads(path, syntax, strict=settings.strict) as quads:
            while len(batch := _as_text(islice(quads, _BATCH), syntax)):
                if len(odd := batch["text"].filter(batch["text"].str.contains(_RUNAWAY_IRI))):
                    raise SyntaxError(f"an IRI lacks its closing bracket: {odd[0][:200]!r}")
                has_breaks |= batch["text"].str.contains(r"\\[nr]").any()
                yield _facts(batch)
            notes.prefixes.update(quads.prefixes)
        if has_breaks and not settings.strict:
            _require_closed_quotes(path, syntax)
    except SyntaxError as error:
        if syntax != "rdf":
            require_utf8(path)
        place = f"{path.name}, line {error.lineno}" if error.lineno else path.name
        raise KgvetError(f"{place}: {_cause(error)}.\n{_remedy(path, syntax, error)}") from None
    except MemoryError:
        raise KgvetError(f"{path.name}: a term has at most {MAX_LINE:,} bytes.") from None


@contextmanager
def _quads(path: Path, syntax: str, *, strict: bool) -> Iterator[QuadParser]:
    with opened(path) as file:
        mark = len(BOM_UTF8) * (file.read(len(BOM_UTF8)) == BOM_UTF8)
    with opened(path) as file:
        file.read(mark)
        base = path.resolve().as_uri() if strict else None
        yield parse(file, SYNTAXES[syntax], base_iri=base, lenient=not strict)


def _require_closed_quotes(path: Path, syntax: str) -> None:
    """Only the strict parser tells a long literal from a short one that ran over its line."""
    with _quads(path, syntax, strict=True) as quads:
        while syntax in ("ttl", "trig"):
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


def _cause(error: SyntaxError) -> str:
    return re.sub(r"^Parser error (?:at|between) .*?: ", "", error.msg)[:300].rstrip(".")


def _remedy(path: Path, syntax: str, error: SyntaxError) -> str:
    if syntax == "jsonld" and re.search("(?i)remote|LoadDocument", error.msg):
        return "kgvet fetches no remote context. Put the context itself in the file."
    with opened(path) as file:
        lines = [line for line in file.read(1 << 16).splitlines() if line.strip()[:1] not in b"#"]
    if 2 * sum(bool(re.match(rb"<\S+> +<\S+> .*\.\s*$", line)) for line in lines) > len(lines):
        return "Mend it. As the file has one triple a line, --format nt --skip-bad-lines may do."
    return "Mend it, or if it is in another format, name that with --format."


def _as_text(quads: Iterable[Quad], syntax: str) -> pl.DataFrame:
    """Each triple's `text` as N-Triples spells it, and its graph if the syntax has named ones."""
    if not SYNTAXES[syntax].supports_datasets:
        return pl.Series("text", [str(quad.triple) for quad in quads], pl.String).to_frame()
    texts, graphs = [], []
    for quad in quads:
        texts.append(str(quad.triple))
        graphs.append(str(quad.graph_name))
    table = pl.DataFrame({"text": texts, GRAPH: graphs}, {"text": pl.String, GRAPH: pl.String})
    name = pl.col(GRAPH).replace("DEFAULT", None)
    return table.with_columns(name.str.strip_prefix("<").str.strip_suffix(">"))


def _facts(statements: pl.DataFrame) -> pl.DataFrame:
    return _split(statements["text"]).with_columns(*statements.drop("text"))


def _split(statements: pl.Series) -> pl.DataFrame:
    """Splitting at spaces is several times quicker than `_STATEMENT`, where no IRI has one."""
    if statements.str.contains(_SPLITS_AT_SPACES).all():
        table = statements.str.splitn(" ", 3).struct.rename_fields(FACT).struct.unnest()
        term = pl.col(FACT)
        bare = term.str.strip_prefix("<").str.strip_suffix(">")
        return table.select(pl.when(term.str.contains("^<(?:[^<]|$)")).then(bare).otherwise(term))
    captures = statements.str.extract_groups(_STATEMENT).struct.unnest()
    return captures.select(
        subject=pl.coalesce("1", "2"), relation="3", object=pl.coalesce("4", "5")
    )


def _with_steady_blanks(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The parser labels anonymous nodes at random. Their labels here stay while the statements do,
    so that the same file gives the same graph."""
    with tempfile.TemporaryDirectory() as folder:
        # The labels depend on the whole file, so its statements wait on disk until all are read.
        files: list[Path] = []
        met = [[pl.Series(dtype=pl.String)] for _ in ("subject", "object")]
        for facts in blocks:
            files.append(Path(folder) / str(len(files)))
            facts.write_ipc(files[-1], compression="lz4")
            for labels, ends in zip(met, facts.select("subject", "object"), strict=True):
                labels.append(ends.filter(ends.str.contains(RANDOM_LABEL)))
        random = pl.concat([*met[0], *met[1]]).unique(maintain_order=True)
        numbers = random.to_frame("label").with_row_index("number").sort("label")

        def labelled(file: Path, start: str) -> pl.DataFrame:
            facts = pl.read_ipc(file)
            for ends in facts.select("subject", "object") if len(random) else ():
                at = ends.str.contains(RANDOM_LABEL).arg_true()
                own = numbers["number"].gather(numbers["label"].search_sorted(ends.gather(at)))
                facts = facts.with_columns(ends.scatter(at, start + own.cast(pl.String)))
            return facts

        digest = hashlib.blake2s(fact_table([]).write_csv().encode(), digest_size=4)
        for file in files if len(random) else ():
            digest.update(
                labelled(file, "_:").select(FACT).write_csv(include_header=False).encode()
            )
        yield from (labelled(file, f"_:n{digest.hexdigest()}-") for file in files)


def _with_tags_as_spelt(facts: pl.DataFrame, tags: Callable[[], dict[str, str]]) -> pl.DataFrame:
    """The parser turns en-US into en-us."""
    if not facts["object"].str.contains(r'"@[a-z]+-[a-z0-9-]+$').any():
        return facts
    captures = pl.col("object").str.extract_groups(r'(?s)^(".*"@)([a-z0-9-]+)$').struct
    spelt = captures[0] + captures[1].replace(tags())
    return facts.with_columns(object=spelt.fill_null(pl.col("object")))


def _spelt_tags(path: Path) -> dict[str, str]:
    spelt: dict[str, str] = {}
    with opened(path) as file:
        while lines := file.readlines(1 << 24):
            tags = (tag.decode() for tag in sorted(set(re.findall(_TAG, b"".join(lines)))))
            spelt |= {tag.lower(): tag for tag in tags}
    return spelt
