"""A project's graph, names, embeddings, rules and certificates, as they are kept in its folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import polars as pl

from kgvet.compute import FloatArray
from kgvet.embedding.vectors import Vectors
from kgvet.errors import KgvetError, require_choice
from kgvet.graph.graph import Graph, fact_table
from kgvet.graph.names import Names
from kgvet.mining.recount import rescored
from kgvet.mining.table import IS_NEGATIVE, SCHEMA, best_first, in_schema
from kgvet.settings import BROUGHT, MODELS, CertifySettings
from kgvet.store import files
from kgvet.store.folder import Folder, NewPart, Part
from kgvet.validation.certificate import Certificate

if TYPE_CHECKING:
    from kgvet.embedding.embedding import Embedding

_Value = TypeVar("_Value")
_COUNTING = 2
"""Version 1 miscounted a negative rule whose head has a constant, or one variable twice."""


def graph_part(graph: Graph, texts: pl.DataFrame, details: Mapping[str, object]) -> NewPart:
    sizes = {
        "facts": len(graph.facts),
        "entities": len(graph.entities),
        "relations": len(graph.relations),
    }

    def write(path: Path) -> None:
        files.write_graph(graph, path)
        files.write_table(texts, path, "texts")

    return NewPart(write, graph.fingerprint, {**sizes, **details})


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


def rules_part(rules: pl.DataFrame, graph: Graph, details: Mapping[str, object]) -> NewPart:
    details = {**details, "count": len(rules), "counting": _COUNTING}
    return NewPart(lambda path: files.write_table(rules, path), graph.fingerprint, details)


def certificate_parts(certificate: Certificate) -> dict[str, NewPart]:
    details = {"attempt": certificate.attempt, "proposed": certificate.proposed}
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

    def graph(self) -> Graph:
        return self._cached("graph", self._folder.parts()["graph"], files.read_graph)

    def graph_mapper(self) -> Callable[[], Graph]:
        """Maps the graph that `graph` gave last, in any process that sees the folder."""
        return partial(files.read_graph, self._read["graph"][0])

    def texts(self) -> pl.DataFrame:
        """The statements of the graph's files that give names and descriptions."""
        part = self._folder.parts()["graph"]
        return files.read_table(part, "texts") if part.details.get("texts") else fact_table([])

    def type_relation(self) -> str | None:
        return cast(str | None, self._folder.parts()["graph"].details["type_relation"])

    def names(self) -> Names:
        part = self._folder.parts().get("names")
        return (
            self._cached("names", part, lambda p: Names(files.read_terms(p))) if part else Names()
        )

    def vectors(self, graph: Graph, model: str | None = None) -> Vectors:
        """Those of a model, or else the latest, without the model and so without PyTorch."""
        part = self._embedding_part(graph, model, brought=True)
        arrays = files.read_arrays(part)
        width = arrays.get("links", arrays["entities"]).shape[1]
        return Vectors(cast(FloatArray, arrays["entities"][:, :width]))

    def embedding(self, graph: Graph, model: str | None = None) -> "Embedding":
        """The trained model of this name, or else the one that was trained last."""
        part = self._embedding_part(graph, model, brought=False)
        from kgvet.embedding.embedding import Embedding

        name = part.details["model"]
        return self._cached(name, part, lambda p: Embedding.from_arrays(name, files.read_arrays(p)))

    def for_review(self, graph: Graph) -> Vectors | None:
        """Whichever came last: a trained model, or vectors that the user brought."""
        if not (models := list(self._folder.embeddings(graph.fingerprint))):
            return None
        return self.vectors(graph) if models[-1] == BROUGHT else self.embedding(graph)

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

    def rules(self) -> pl.DataFrame:
        """The mined rules and the added ones, best first."""
        mined, added = self.counted("rules"), self.counted("added")
        if added.is_empty():
            return mined
        return best_first(pl.concat([mined.join(added, "rule", "anti"), added]))

    def counted(self, name: str) -> pl.DataFrame:
        """The table of a part that holds rules, counted again if the graph has changed."""
        part = self._folder.parts().get(name)
        if part is None:
            return SCHEMA.to_frame()
        rules, graph = self._cached(name, part, files.read_table), self.graph()
        miscounted = name == "added" and part.details.get("counting", 1) < _COUNTING
        if part.graph != graph.fingerprint or (miscounted and len(rules.filter(IS_NEGATIVE))):
            rules = rescored(graph, rules, part.details["settings"]["measure"])
            details = part.details
            details["settings"]["scorers"] = []
            if not details.get("partial"):
                details["remark"] = None
            self._folder.save({name: rules_part(rules, graph, details)})
        return in_schema(rules)

    def add_rules(self, texts: Sequence[str], improves: str | None, graph: Graph) -> pl.DataFrame:
        """Store rules and give their rows. They have their own part, which mining again keeps."""
        given = pl.DataFrame({"rule": texts}).with_columns(improves=pl.lit(improves, pl.String))
        new, old = rescored(graph, given, "confidence"), self.counted("added")
        both = pl.concat([new, old] if improves else [old, new]).unique("rule", keep="first")
        details = {"settings": {"measure": "confidence"}}
        self._folder.save({"added": rules_part(best_first(both), graph, details)})
        return new

    def certificates(self) -> list[Certificate]:
        """Every try, on any graph, the latest last."""
        return [
            Certificate(
                name.removeprefix("certificate"),
                self._cached(name, part, files.read_table),
                CertifySettings.of(part.details["settings"]),
                part.details["attempt"],
                part.details["proposed"],
                str(part.graph),
            )
            for name, part in self._folder.parts().items()
            if name.startswith("certificate")
        ]

    def _cached(self, name: str, part: Part, read: Callable[[Part], _Value]) -> _Value:
        if name not in self._read or self._read[name][0].path != part.path:
            self._read[name] = part, read(part)
        return cast(_Value, self._read[name][1])
