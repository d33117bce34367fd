"""A project's graph, names, embedding and rules, as they are kept in its folder."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import polars as pl

from kgvet.graph.graph import Graph
from kgvet.graph.names import Names
from kgvet.mining.table import SCHEMA, rescored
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


def embedding_part(embedding: "Embedding", graph: Graph, details: Mapping[str, object]) -> NewPart:
    return NewPart(
        lambda path: files.write_arrays(embedding.arrays(), path), graph.fingerprint, details
    )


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

    def embedding(self, graph: Graph) -> "Embedding | None":
        part = self._folder.parts().get("embedding")
        if part is None or part.graph != graph.fingerprint:
            return None
        from kgvet.embedding.embedding import Embedding

        model = part.details["model"]
        return self._cached(
            "embedding", part, lambda p: Embedding.from_arrays(model, files.read_arrays(p))
        )

    def rules(self) -> pl.DataFrame:
        part = self._folder.parts().get("rules")
        if part is None:
            return SCHEMA.to_frame()
        rules, graph = self._cached("rules", part, files.read_table), self.graph()
        if part.graph != graph.fingerprint:
            rules = rescored(graph, rules["rule"], part.details["settings"]["measure"])
            details = part.details if part.details["partial"] else part.details | {"remark": None}
            self._folder.save({"rules": rules_part(rules, graph, details)})
        return rules.clone()

    def _cached(self, name: str, part: Part, read: Callable[[Part], _Value]) -> _Value:
        if name not in self._read or self._read[name][0] != part.path:
            self._read[name] = part.path, read(part)
        return cast(_Value, self._read[name][1])
