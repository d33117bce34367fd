"""From a user's sources to a graph and its names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import split_texts, texts_of
from kgvet.formats.sources import Source, TextSource, fact_blocks, read_texts
from kgvet.graph.building import build_graph
from kgvet.graph.graph import Graph, fact_table
from kgvet.graph.names import Names
from kgvet.progress import Report, progress_bar
from kgvet.rules.grounding import require_relations
from kgvet.settings import ReadSettings

_TYPE_RELATIONS = (
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type",
    "http://www.wikidata.org/prop/direct/P31",
    *("rdf:type", "wdt:P31", "P31", "type"),
)
_SKIPPED_LISTED = 10


class Loaded(NamedTuple):
    graph: Graph
    texts: pl.DataFrame
    """The statements that give names and descriptions, as they came."""
    details: dict[str, object]
    """What there is to say about the loading."""


def load_graph(
    sources: Sequence[Source], settings: ReadSettings, type_relation: str | None, names: Names
) -> tuple[Loaded, Names]:
    """With `names` and those that the sources hold."""
    skipped: list[str] = []
    text_blocks, sizes = [fact_table([])], []

    def facts(report: Report) -> Iterator[pl.DataFrame]:
        for block in fact_blocks(sources, settings, skipped):
            own, texts = split_texts(block)
            text_blocks.append(texts)
            sizes.append(len(own))
            report(None, f"{sum(sizes):,} facts read")
            yield own
        if not any(sizes):
            only = ", only names and descriptions" * any(map(len, text_blocks))
            raise KgvetError(f"the graph has no facts{only}.")
        report(None, f"indexing {sum(sizes):,} facts")

    with progress_bar("Loading") as report:
        graph, texts = build_graph(facts(report)), pl.concat(text_blocks)
    for column in ("name", "description"):
        found = texts_of(texts, column, settings.language)
        names = names.updated(column, found) if len(found) else names
    if type_relation is not None:
        require_relations([type_relation], graph, Names())
    usual = zip(_TYPE_RELATIONS, graph.relations.numbers(_TYPE_RELATIONS), strict=True)
    details: dict[str, object] = {
        "type_relation": type_relation or next((term for term, at in usual if at >= 0), None),
        "duplicates": sum(sizes) - len(graph.facts),
        "texts": len(texts),
        "skipped": len(skipped),
        "first_skipped": skipped[:_SKIPPED_LISTED],
    }
    return Loaded(graph, texts, details), names


def load_names(old: Names, names: TextSource | None, descriptions: TextSource | None) -> Names:
    for column, source in (("name", names), ("description", descriptions)):
        if source is not None:
            old = old.updated(column, read_texts(source, column))
    return old
