"""A project's graph, names, embeddings and rules, as they are kept in its folder."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import polars as pl

from kgvet.compute import FloatArray
from kgvet.embedding.vectors import Vectors
from kgvet.errors import KgvetError, require_choice
from kgvet.graph.graph import Graph
from kgvet.graph.names import Names
from kgvet.mining.table import SCHEMA, in_schema, rescored
from kgvet.settings import BROUGHT, MODELS
from kgvet.store import files
from kgvet.store.folder import Folder, NewPart, Part

if TYPE_CHECKING:
    from kgvet.embedding.embedding import Embedding

_Value = TypeVar("_Value")


def graph_part(graph: Graph, details: Mapping[str, object]) -> NewPart:
    sizes = {
        "facts": len(graph.facts),
        "entities": len(graph.entities),
        "relations": len(graph.relations),
    }
    return NewPart(
        lambda path: files.write_graph(graph, path), graph.fingerprint, {**sizes, **details}
    )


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
    details = {**details, "count": len(rules)}
    return NewPart(lambda path: files.write_table(rules, path), graph.fingerprint, details)


class Contents:
    """Reads each part once, and again when any process has replaced it.

    Nothing that was derived from an earlier graph is handed out as it is.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._read: dict[str, tuple[Path, Any]] = {}

    def graph(self) -> Graph:
        return self._cached("graph", self._folder.parts()["graph"], files.read_graph)

    def type_relation(self) -> str | None:
        return cast(str | None, self._folder.parts()["graph"].details["type_relation"])

    def names(self) -> Names:
        part = self._folder.parts().get("names")
        return (
            self._cached("names", part, lambda p: Names(files.read_table(p))) if part else Names()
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
        what = (
            f"{model} embedding"
            if model
            else "embedding"
            if brought or not parts
            else "trained embedding"
        )
        raise KgvetError(f"the project has no {what} of its present graph. Run embed first.")

    def rules(self) -> pl.DataFrame:
        part = self._folder.parts().get("rules")
        if part is None:
            return SCHEMA.to_frame()
        rules, graph = self._cached("rules", part, files.read_table), self.graph()
        if part.graph != graph.fingerprint:
            rules = rescored(graph, rules, part.details["settings"]["measure"])
            details = part.details if part.details["partial"] else part.details | {"remark": None}
            details["settings"]["scorers"] = []
            self._folder.save({"rules": rules_part(rules, graph, details)})
        return in_schema(rules)

    def _cached(self, name: str, part: Part, read: Callable[[Part], _Value]) -> _Value:
        if name not in self._read or self._read[name][0] != part.path:
            self._read[name] = part.path, read(part)
        return cast(_Value, self._read[name][1])
