"""The facts of a whole store, of one of its named graphs, or of a CONSTRUCT query."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.notes import SourceNotes
from kgvet.formats.rdf_out import iri, is_iri
from kgvet.formats.readers.rdf import facts_of_lines
from kgvet.formats.stores.construct import Construct
from kgvet.formats.stores.solutions import Selection, solutions
from kgvet.formats.stores.sparql import Endpoint, connected
from kgvet.settings import ReadSettings

_TRIPLES = Selection(("s", "p", "o"), "?s ?p ?o", values=("o",))
_QUADS = Selection(("s", "p", "o", "g"), "GRAPH ?g { ?s ?p ?o }", values=("o",))
_ONLY_IN_DEFAULT = Selection(
    ("s", "p", "o"), "?s ?p ?o FILTER NOT EXISTS { GRAPH ?g { ?s ?p ?o } }", values=("o",)
)
_OF_VIRTUOSO = (
    r"^<(?:http://www\.openlinksw\.com/|http://www\.w3\.org/(?:ns/ldp|2002/07/owl)#>"
    r"|http://(?:localhost:\d+|(?i:localuriqaserver))/(?:sparql|DAV/?)>|urn:(?:core:services|activitystreams-owl|virtuoso):)"
)


def endpoint_facts(url: str, settings: ReadSettings, notes: SourceNotes) -> Iterator[pl.DataFrame]:
    graph = (settings.named_graph or "").strip("<>")
    if graph and not is_iri(graph):
        raise KgvetError(f"--named-graph takes a graph's IRI, not {graph!r}.")
    with connected(url) as endpoint:
        notes.name = endpoint.name
        lines = _lines(endpoint, iri(graph) if graph else "", settings.query, notes)
        yield from facts_of_lines(lines, settings, notes)


def _lines(
    endpoint: Endpoint, graph: str, query: str | None, notes: SourceNotes
) -> Iterator[pl.Series]:
    """As N-Quads."""
    construct = Construct.parsed(query, graph and f"FROM {graph}") if query else None
    has_graphs = endpoint.has_named_graphs()
    if construct:
        for block in solutions(endpoint, construct.selection):
            lines = construct.statements(block)
            yield lines.str.strip_suffix(".") + f"{graph} ." if graph else lines
    elif graph:
        own = replace(_TRIPLES, pattern=f"GRAPH {graph} {{ ?s ?p ?o }}")
        yield from (_joined(block, f"{graph} .") for block in solutions(endpoint, own))
    else:
        for block in solutions(endpoint, _QUADS) if has_graphs else ():
            is_own = block["g"].str.contains(_OF_VIRTUOSO) & endpoint.is_virtuoso
            notes.left_out["statement of the server's own graphs"] += int(is_own.sum())
            yield _joined(block.filter(~is_own))
        if not endpoint.is_virtuoso:  # It has no default graph of its own.
            default = _ONLY_IN_DEFAULT if has_graphs and endpoint.is_a_union() else _TRIPLES
            yield from map(_joined, solutions(endpoint, default))


def _joined(terms: pl.DataFrame, end: str = ".") -> pl.Series:
    return terms.select(text=pl.concat_str(pl.all(), pl.lit(end), separator=" ")).to_series()
