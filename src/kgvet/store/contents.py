"""A project's graph, names, embeddings and certificates, as they are kept in its folder."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from kgvet.compute import FloatArray
from kgvet.embedding.vectors import Vectors
from kgvet.errors import KgvetError, require_choice
from kgvet.extras import has_extra, load_pytorch
from kgvet.formats.originals import Original
from kgvet.formats.schemas import Schema, schema_of_graph
from kgvet.graph.dump import Dump
from kgvet.graph.graph import Graph
from kgvet.graph.lexicon import Lexicon
from kgvet.graph.names import Names
from kgvet.graph.provenance import Provenance
from kgvet.graph.spellings import expanded
from kgvet.graph.taxonomy import Subclasses, Taxonomy
from kgvet.rules.parser import parse_rule
from kgvet.settings import BROUGHT, MODELS, CertifySettings
from kgvet.store import files
from kgvet.store.database import Database, last_edit
from kgvet.store.folder import Folder, NewPart, Part
from kgvet.validation.certificate import Certificate

if TYPE_CHECKING:
    from kgvet.embedding.embedding import Embedding


_OF_A_DUMP = ("texts", "dropped", "negated", "gained", "lost", "earlier_texts")
_OF_A_CERTIFICATE = (
    "attempt",
    "listed",
    "load",
    "number",
    "follows",
    "inherited",
    "new_terms",
    "discarded",
)
_NO_NAMES = Names()


def graph_part(
    dump: Dump,
    rows: pl.LazyFrame | None,
    details: Mapping[str, object],
    originals: Mapping[str, Path] | None = None,
) -> NewPart:
    """`rows` are those of the sources, if they hold more than the graph does."""
    graph = dump.graph
    sizes = {
        "facts": len(graph.facts),
        "entities": len(graph.entities),
        "relations": len(graph.relations),
    }
    own = {"load": dump.load, "blanks": dump.blanks, "text_relations": dump.text_relations}
    own["compared"] = dump.gained is not None

    def write(path: Path) -> None:
        files.write_graph(graph, path)
        tables = {name: getattr(dump, name) for name in _OF_A_DUMP} | {"rows": rows}
        for name, table in tables.items():
            if table is not None:
                files.write_rows(table, path, name)
        for name, original in (originals or {}).items():
            shutil.copyfile(original, path / name)

    return NewPart(write, graph.fingerprint, {**sizes, **details, **own})


def names_part(names: Names) -> NewPart:
    counts = {f"{column}s": names.table[column].count() for column in ("name", "description")}
    return NewPart(lambda path: files.write_table(names.table, path), None, counts)


def embedding_parts(
    embedding: Vectors, graph: Graph, details: Mapping[str, object]
) -> dict[str, NewPart]:
    """Each model has its own part, so that several can serve as a portfolio."""
    name = "embedding" if details["model"] == "complex" else f"embedding{details['model']}"
    arrays = embedding.arrays()
    return {name: NewPart(partial(files.write_arrays, arrays), graph.fingerprint, details)}


def certificate_parts(certificate: Certificate) -> dict[str, NewPart]:
    details = {name: getattr(certificate, name) for name in _OF_A_CERTIFICATE}
    write, settings = partial(files.write_table, certificate.facts), asdict(certificate.settings)
    part = NewPart(write, certificate.graph, {**details, "settings": settings})
    return {f"certificate{certificate.id}": part}


class Contents:
    """Reads each part once, and again when any process has replaced it.

    Nothing that was derived from an earlier graph is handed out as it is.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._read: dict[str, tuple[Part, Any]] = {}
        self._dump: tuple[Dump, int, Dump] | None = None
        """The dump as it was read; the last edit of a rule; and the dump with its taxonomy."""

    def dump(self) -> Dump:
        """Its taxonomy has the subclasses that were imported, and those that were accepted."""
        part = self._folder.parts()["graph"]
        plain, last = self.read("graph", part, _read_dump), self._dump
        types, edit = part.details["type_relation"], last_edit(self._folder.database)
        if last and last[:2] == (plain, edit):
            return last[2]
        imported = _subclasses(self._folder.database, types)
        if last and (last[0], last[2].graph.taxonomy.imported) == (plain, imported):
            dump = last[2]
        else:
            taxonomy = Taxonomy(types, plain.graph, imported)
            dump = replace(plain, graph=replace(plain.graph, taxonomy=taxonomy))
        self._dump = plain, edit, dump
        return dump

    def schema(self) -> Schema:
        """What the graph declares of itself."""
        return self.read(
            "schema", self._folder.parts()["graph"], lambda _: schema_of_graph(self.graph())
        )

    def graph(self) -> Graph:
        return self.dump().graph

    def graph_mapper(self) -> Callable[[], Graph]:
        """Maps the graph that `graph` gave last, in any process that sees the folder."""
        return partial(files.read_graph, self._read["graph"][0])

    def details(self) -> dict[str, Any]:
        """What loading the graph found."""
        return self._folder.parts()["graph"].details

    def rows(self) -> pl.LazyFrame | None:
        """Every row of the graph's sources, if some have a named graph or other columns."""
        return files.scan_rows(self._folder.parts()["graph"], "rows")

    def originals(self) -> list[Original]:
        """The graph's files, if they have a layout that a table of triples would lose."""
        part = self._folder.parts()["graph"]
        return [
            Original(
                **each
                | {name: each[name] and part.path / each[name] for name in ("copy", "header")}
            )
            for each in part.details.get("originals", ())
        ]

    def type_relation(self) -> str | None:
        return cast(str | None, self.details()["type_relation"])

    def names(self, *, given: bool = False) -> Names:
        """All of them, or only those `given` apart from the graph."""
        part = self._folder.parts().get(name := "givennames" if given else "names")
        return self.read(name, part, lambda p: Names(files.read_terms(p))) if part else _NO_NAMES

    def lexicon(self) -> Lexicon:
        details = self.details()
        is_rdf = details["iri_schemes"] is None
        return Lexicon(self.dump(), self.names(), details["prefixes"], is_rdf)

    def vectors(self, graph: Graph, model: str | None = None) -> Vectors:
        """Reads a model's vectors, or else the latest, without the model and so without PyTorch."""
        part = self._embedding_part(graph, model, brought=True)
        arrays = files.read_arrays(part)
        width = arrays.get("roles", arrays["entities"]).shape[1]
        return Vectors(cast(FloatArray, arrays["entities"][:, :width]))

    def embedding(self, graph: Graph, model: str | None = None) -> Embedding:
        """The trained model of this name, or else the one that was trained last."""
        part = self._embedding_part(graph, model, brought=False)
        load_pytorch("scoring facts with a trained embedding")
        from kgvet.embedding.embedding import Embedding

        name = part.details["model"]
        return self.read(name, part, lambda p: Embedding.from_arrays(name, files.read_arrays(p)))

    def latest_embedding(self, graph: Graph) -> Vectors:
        """Whichever came last: a trained model, or vectors that the user brought.

        Without PyTorch, a trained model gives just its vectors.
        """
        is_brought = self._embedding_part(graph, None, brought=True).details["model"] == BROUGHT
        return (
            self.vectors(graph) if is_brought or not has_extra("embed") else self.embedding(graph)
        )

    def trained_models(self, graph: Graph) -> list[str]:
        return [model for model in self._folder.embeddings(graph.fingerprint) if model != BROUGHT]

    def _embedding_part(self, graph: Graph, model: str | None, brought: bool) -> Part:
        parts = self._folder.embeddings(graph.fingerprint)
        if model is not None:
            require_choice("model", model, (*MODELS, BROUGHT) if brought else MODELS)
        if found := [m for m in parts if model in (None, m) and (brought or m != BROUGHT)]:
            return parts[found[-1]]
        what = f"{model} " if model else "trained " * (bool(parts) and not brought)
        raise KgvetError(
            f"the project has no {what}embedding of its present graph. Run embed first."
        )

    def certificates(self) -> list[Certificate]:
        """Every attempt, on any dump of the graph, the latest last."""
        found = (
            Certificate(
                id=name.removeprefix("certificate"),
                facts=self.read(name, part, files.read_table),
                settings=CertifySettings.of(part.details["settings"]),
                graph=str(part.graph),
                **{key: value for key, value in part.details.items() if key in _OF_A_CERTIFICATE},
            )
            for name, part in self._folder.parts().items()
            if name.startswith("certificate")
        )
        return sorted(found, key=lambda certificate: certificate.number)

    def read[Value](self, name: str, part: Part, read: Callable[[Part], Value]) -> Value:
        if name not in self._read or self._read[name][0].path != part.path:
            self._read[name] = part, read(part)
        return cast(Value, self._read[name][1])


def _read_dump(part: Part) -> Dump:
    tables = {name: files.scan_rows(part, name) for name in _OF_A_DUMP}
    own = {name: part.details[name] for name in ("load", "blanks", "text_relations")}
    present: dict[str, Any] = {name: table for name, table in tables.items() if table is not None}
    graph = files.read_graph(part)
    if (rows := files.scan_rows(part, "rows")) is not None:
        graph = replace(graph, provenance=Provenance(rows, part.details.get("companions", ())))
    return Dump(graph, **own, **present)


def _subclasses(database: Database, type_relation: str | None) -> Subclasses:
    """From the rules of the form type(a, "C") => type(a, "D")."""
    query = """SELECT rule FROM rules WHERE head = ? AND NOT negative
        AND (status = 'accepted' OR status = 'open' AND origin = 'schema') ORDER BY rule"""
    with database.transaction() as connection:
        texts = connection.execute(query, (type_relation or expanded("rdf:type"),)).fetchall()
    return [pair for (text,) in texts if (pair := parse_rule(text).as_subclass)]
