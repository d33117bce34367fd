"""From a user's sources to a dump: its graph, its texts, and all else that came with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import split_texts
from kgvet.formats.notes import GRAPH, SourceNotes
from kgvet.formats.recipe import Recipe
from kgvet.formats.sources import Source, fact_blocks, open_source
from kgvet.graph.blanks import labelling
from kgvet.graph.building import build_graph
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.graph.terms import IRI_START, SCHEME
from kgvet.progress import Report, progress_bar

_SKIPPED_LISTED = 10


@dataclass(frozen=True, eq=False)
class Loaded:
    dump: Dump
    rows: pl.LazyFrame | None
    """Every row of the sources, if some have a named graph or other columns."""
    details: dict[str, Any]
    """What there is to say about the loading."""


def load_dump(
    sources: Sequence[Source], recipe: Recipe, given: Mapping[str, object], scratch: Path
) -> Loaded:
    """`given` are the settings of the recipe that are new. `rows` lives in the folder `scratch`."""
    if not sources:
        raise KgvetError("give a source of facts: a file, a frame or a list of triples.")
    reader = _Reader(scratch, several=len(sources) > 1)
    with progress_bar("Loading") as report:
        graph = build_graph(reader.facts(sources, recipe, given, report))
    texts, notes = pl.concat(reader.texts), reader.notes
    dump = Dump(graph, texts=texts.lazy(), text_relations=sorted(texts["relation"].unique()))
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
    }
    return Loaded(replace(dump, blanks=labelling(dump.blank_statements())), reader.rows(), details)


def are_iris(relations: pl.Series) -> bool:
    """Whether facts with these relations are RDF, in whatever kind of file they came."""
    return all(terms.str.contains(IRI_START).all() for terms in (relations[:1], relations))


class _Reader:
    """Passes on the facts of each block, and keeps what else the block has."""

    def __init__(self, scratch: Path, several: bool) -> None:
        self._scratch, self._several = scratch, several
        self._spilt: list[Path] = []
        self.notes: list[SourceNotes] = []
        self.texts, self.count = [fact_table([])], 0
        self.graphs: set[str] = set()
        self._more: set[str] = set()
        """The columns beyond the facts that have something in them."""
        self.schemes: set[str] = set()
        """Those of the IRIs in RDF. They tell IRIs from plain ids, if the graph has both."""
        self.has_plain_ids = False

    def facts(
        self, sources: Sequence[Source], recipe: Recipe, given: Mapping[str, object], report: Report
    ) -> Iterator[pl.DataFrame]:
        for source in sources:
            self.notes.append(notes := SourceNotes())
            with open_source(source) as opened:
                for block in fact_blocks(opened, recipe.settings_for(opened, given), notes):
                    yield self._take(block, notes)
                    report(None, f"{self.count:,} facts read")
        if not self.count:
            only = ", only names and descriptions" * any(map(len, self.texts))
            raise KgvetError(f"the graph has no facts{only}.")
        report(None, f"indexing {self.count:,} facts")

    @property
    def keeps_rows(self) -> bool:
        return bool(self._more) or any(each.has_edges for each in self.notes)

    def rows(self) -> pl.LazyFrame | None:
        if not self.keeps_rows:
            return None
        rows = pl.concat(map(pl.scan_ipc, self._spilt), how="diagonal_relaxed")
        return rows if self.graphs else rows.drop(GRAPH, strict=False)

    def _take(self, block: pl.DataFrame, notes: SourceNotes) -> pl.DataFrame:
        if notes.is_rdf and (number := sum(each.is_rdf for each in self.notes)) > 1:
            ends = pl.col("subject", "object", f"^{GRAPH}$")  # A label holds within its file.
            block = block.with_columns(ends.str.replace("^_:", f"_:file{number}-"))
        if not (notes.is_rdf or are_iris(block["relation"])):
            self.has_plain_ids = True
        elif self._several:
            for terms in block.select(FACT):
                others = terms.filter(~terms.str.starts_with("http"))
                self.schemes.update(others.str.extract(SCHEME).drop_nulls().unique())
        if notes.may_hold_more or self._several:
            self._spill(block)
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
