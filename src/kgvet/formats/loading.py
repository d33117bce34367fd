"""From a user's sources to a dump: its graph, its texts, and all else that came with them."""

import hashlib
import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import split_texts
from kgvet.formats.kinds import KINDS
from kgvet.formats.notes import GRAPH, NEGATED, SourceNotes
from kgvet.formats.opening import is_pipe
from kgvet.formats.recipe import Recipe
from kgvet.formats.sources import Source, each_source, fact_blocks, open_source
from kgvet.graph.blanks import labelling
from kgvet.graph.building import build_graph
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph, fact_table
from kgvet.graph.provenance import Provenance
from kgvet.graph.terms import IRI_START, SCHEME
from kgvet.progress import Report, progress_bar
from kgvet.settings import ReadSettings

_SKIPPED_LISTED = 10
_INVALID_IRI = (
    r'[\x00-\x20<>"{}|^`\\\x7f]|%(?:[^0-9A-Fa-f]|.[^0-9A-Fa-f]|.?$)|#.*#|//[^/]*/.*[\[\]]'
)


@dataclass(frozen=True, eq=False)
class Loaded:
    dump: Dump
    rows: pl.LazyFrame | None
    """Every row of the sources, if some have a named graph or other columns."""
    details: dict[str, Any]
    """What there is to say about the loading."""
    originals: dict[str, Path]
    """Copies of the files, by their names in `details`, if a table of triples would not do."""


def load_dump(
    sources: Sequence[Source],
    recipe: Recipe,
    given: Mapping[str, object],
    scratch: Path,
    besides: Collection[str],
) -> Loaded:
    """`given` are the settings of the recipe that are new. `rows` lives in the folder `scratch`."""
    if not sources:
        raise KgvetError("give a source of facts: a file, a frame or a list of triples.")
    reader = _Reader(scratch, several=len(each := each_source(sources, besides)) > 1)
    with progress_bar("Loading") as report:
        graph = build_graph(reader.facts(each, recipe, given, report))
    notes, rows = reader.notes, reader.rows()
    texts = pl.concat([*reader.texts, *(pl.concat(e.texts).unique() for e in notes if e.texts)])
    dump = Dump(graph, texts=texts.lazy(), text_relations=sorted(texts["relation"].unique()))
    if len(negated := pl.concat(reader.negated).unique(maintain_order=True)):
        negated = negated.filter(~dump.holds(negated))
    _require_name_column(given.get("name_column"), notes)
    originals = reader.originals if reader.keeps_originals else []
    skipped = [f"{each.name}, line {line}" for each in notes for line in each.skipped]
    layouts = {tuple(each.layout.items()) for each in notes}
    details = {
        "duplicates": reader.count - len(graph.facts),
        "texts": len(texts),
        "skipped": len(skipped),
        "first_skipped": skipped[:_SKIPPED_LISTED],
        "named_graphs": len(reader.graphs),
        "layout": dict(*layouts) if len(layouts) == 1 and reader.keeps_rows else {},
        "prefixes": {prefix: iri for each in notes for prefix, iri in each.prefixes.items()},
        "bracketed": any(each.is_rdf or each.bracketed for each in notes),
        "iri_schemes": sorted(reader.schemes.union(*(each.schemes for each in notes)))
        if reader.has_plain_ids
        else None,
        "negated": len(negated),
        "invalid_iris": _count_invalid(graph) if all(each.is_rdf for each in notes) else 0,
        "left_out": dict(sum((each.left_out for each in notes), Counter[str]())),
        "unused": list({heading: 0 for each in notes for heading in each.unused}),
        "remarks": list({remark: 0 for each in notes for remark in each.remarks}),
        "companions": sorted({heading for each in notes for heading in each.companions}),
        "keys": {p: None for each in notes for p in each.keys}
        | {p: key for each in notes for p, key in each.keys.items() if key is not None},
        "name_columns": {
            key: chosen for each in notes for key, chosen in each.name_columns.items()
        },
        "name_keys": {
            label: sorted(keys) for each in notes for label, keys in each.name_keys.items()
        },
        "evidence": Provenance(rows).evidence_headings if rows is not None else [],
        "lists": sorted({key for each in notes for key in each.lists}),
        "originals": originals,
    }
    dump = replace(dump, blanks=labelling(dump.blank_statements()), negated=negated.lazy())
    copies = {each["copy"]: scratch / each["copy"] for each in originals}
    return Loaded(dump, rows, details, copies)


def _count_invalid(graph: Graph) -> int:
    """Counts the IRIs that are relative, or have a sign that must be escaped."""
    term = pl.col("term")
    is_invalid = ~term.str.contains(SCHEME) | term.str.contains(_INVALID_IRI)
    tables = graph.entities.table, graph.relations.table
    return sum(
        t.select((~term.str.contains('^(?:"|_:)') & is_invalid).sum()).item() for t in tables
    )


def _require_name_column(chosen: object, notes: Sequence[SourceNotes]) -> None:
    if chosen and not any(True in each.name_columns.values() for each in notes):
        raise KgvetError(f"no table of nodes has the column {chosen}, which --name-column names.")


def are_iris(relations: pl.Series) -> bool:
    """Whether facts with these relations are RDF, in whatever kind of file they came."""
    return all(terms.str.contains(IRI_START).all() for terms in (relations[:1], relations))


def _can_be_rewritten(notes: SourceNotes) -> bool:
    return bool(notes.format and KINDS[notes.format].rewritten)


class _Reader:
    """Passes on the facts of each block, and keeps what else the block has."""

    def __init__(self, scratch: Path, several: bool) -> None:
        self._scratch, self._several = scratch, several
        self._spilt: list[Path] = []
        self.notes: list[SourceNotes] = []
        self.texts, self.count = [fact_table([])], 0
        self.negated = [fact_table([])]
        self.originals: list[dict[str, Any]] = []
        """The fields of each file's `Original`."""
        self.graphs: set[str] = set()
        self._more: set[str] = set()
        """The columns beyond the facts that have something in them."""
        self.schemes: set[str] = set()
        """The schemes of the IRIs in RDF. They tell IRIs from plain ids, if the graph has both."""
        self.has_plain_ids = False

    def facts(
        self,
        sources: Sequence[tuple[Source, SourceNotes]],
        recipe: Recipe,
        given: Mapping[str, object],
        report: Report,
    ) -> Iterator[pl.DataFrame]:
        for source, notes in sources:
            self.notes.append(notes)
            with open_source(source) as opened:
                for block in fact_blocks(
                    opened, settings := recipe.settings_for(opened, given), notes
                ):
                    yield self._take(block, notes)
                    report(None, f"{self.count:,} facts read")
                if isinstance(opened, Path) and _can_be_rewritten(notes):
                    self._keep(opened, is_pipe(source), settings, notes)
        if not self.count:
            only = ", only names and descriptions" * any(map(len, self.texts))
            raise KgvetError(f"the graph has no facts{only}.")
        report(None, f"indexing {self.count:,} facts")

    @property
    def keeps_rows(self) -> bool:
        return bool(self._more) or any(each.has_edges for each in self.notes)

    @property
    def keeps_originals(self) -> bool:
        """Whether they are all files that can be written again, and some are in a tool's layout."""
        are_own = (each.has_own_layout or each.format in ("json", "graphml") for each in self.notes)
        return any(are_own) and all(map(_can_be_rewritten, self.notes))

    def _keep(
        self, path: Path, is_passing: bool, settings: ReadSettings, notes: SourceNotes
    ) -> None:
        """A file is copied at once if it will be gone later. Any other is only linked to."""

        def kept(file: Path, **fields: object) -> str:
            copy = f"original-{hashlib.blake2s(bytes(file.absolute()), digest_size=6).hexdigest()}"
            if not (target := self._scratch / copy).exists():
                (shutil.copyfile if is_passing else os.symlink)(file.resolve(), target)
                own = {"name": file.name, "copy": copy, "settings": settings.beyond_defaults()}
                self.originals.append(own | fields)
            return copy

        kept(path, header=notes.header and kept(notes.header, header=None, is_header=True))

    def rows(self) -> pl.LazyFrame | None:
        if not self.keeps_rows:
            return None
        rows = pl.concat(map(pl.scan_ipc, self._spilt), how="diagonal_relaxed")
        return rows if self.graphs else rows.drop(GRAPH, strict=False)

    def _take(self, block: pl.DataFrame, notes: SourceNotes) -> pl.DataFrame:
        if notes.is_rdf and (number := sum(each.is_rdf for each in self.notes)) > 1:
            ends = pl.col("subject", "object", f"^{GRAPH}$")  # A label holds within its file.
            block = block.with_columns(ends.str.replace("^_:", f"_:file{number}-"))
        if block.is_empty():
            return block.select(FACT)
        if not (notes.is_rdf or are_iris(block["relation"])):
            self.has_plain_ids = True
        elif self._several:
            for terms in block.select(FACT):
                others = terms.filter(~terms.str.starts_with("http"))
                self.schemes.update(others.str.extract(SCHEME).drop_nulls().unique())
        if notes.may_hold_more or self._several:
            self._spill(block.drop(NEGATED, strict=False))
        if NEGATED in block:
            self.negated.append(block.filter(NEGATED).select(FACT))
            block = block.filter(~pl.col(NEGATED))
        facts, texts = split_texts(block.select(FACT))
        self.texts.append(texts)
        self.count += len(facts)
        return facts

    def _spill(self, block: pl.DataFrame) -> None:
        self._more.update(column.name for column in block.drop(FACT) if column.count())
        if GRAPH in block:
            self.graphs.update(block[GRAPH].drop_nulls().unique())
        self._spilt.append(self._scratch / str(len(self._spilt)))
        try:
            block.write_ipc(self._spilt[-1], compression="lz4")
        except (OSError, pl.exceptions.PolarsError) as error:
            raise KgvetError(f"cannot write to {self._scratch.parent}: {error}.") from None
