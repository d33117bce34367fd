"""A project and its graph."""

import os
from pathlib import Path
from typing import Any, Self

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.loading import load_graph, load_names
from kgvet.formats.sources import Source, TextSource
from kgvet.graph.names import Names
from kgvet.settings import ReadSettings
from kgvet.store.contents import Contents, graph_part, names_part
from kgvet.store.folder import Folder

PathLike = str | os.PathLike[str]


class GraphCalls:
    def __init__(self, folder: Folder) -> None:
        """Use `Project.create` or `Project.open`."""
        self._folder, self._contents = folder, Contents(folder)

    @classmethod
    def create(
        cls,
        path: PathLike,
        *sources: Source,
        names: TextSource | None = None,
        descriptions: TextSource | None = None,
        type_relation: str | None = None,
        **settings: object,
    ) -> Self:
        """Start a project from files, frames or lists of triples. Never overwrites one."""
        Folder.require_absent(folder := as_path(path))
        loaded, texts = load_graph(sources, ReadSettings.of(settings), type_relation, Names())
        texts = load_names(texts, names, descriptions)
        parts = {"graph": graph_part(*loaded), "names": names_part(texts)}
        return cls(Folder.create(folder, parts))

    @classmethod
    def open(cls, path: PathLike) -> Self:
        return cls(Folder.open(as_path(path)))

    @property
    def path(self) -> Path:
        return self._folder.path

    def __repr__(self) -> str:
        return f"Project.open({str(self.path)!r})"

    def load(
        self,
        *sources: Source,
        names: TextSource | None = None,
        descriptions: TextSource | None = None,
        type_relation: str | None = None,
        **settings: object,
    ) -> None:
        """Replace the graph, and keep rules, verdicts and names. Names alone may be given too."""
        if not sources and (type_relation or settings):
            raise KgvetError("these settings apply to a graph. Give its files too.")
        given = names is not None or descriptions is not None
        parts, old = {}, self._contents.names()
        texts = old
        if sources or not given:
            loaded, texts = load_graph(sources, ReadSettings.of(settings), type_relation, old)
            earlier = self._contents.type_relation()
            if (
                type_relation is None
                and earlier
                and loaded.graph.relations.numbers([earlier])[0] >= 0
            ):
                loaded.details["type_relation"] = earlier
            parts["graph"] = graph_part(*loaded)
        if (texts := load_names(texts, names, descriptions)) is not old:
            parts["names"] = names_part(texts)
        self._folder.save(parts)

    def status(self) -> dict[str, Any]:
        """What the project holds, as `kgvet status --json` prints it."""
        return self._folder.status()

    def revision(self) -> object:
        """Changes whenever the graph, its names, its embeddings or its rules do."""
        return [p.path for name, p in self._folder.parts().items() if "certificate" not in name]

    def names(self) -> Names:
        """Gives each term's `name(term)` and `description(term)`."""
        return self._contents.names()

    def facts(self) -> pl.DataFrame:
        graph = self._contents.graph()
        return graph.decode(graph.facts)

    def relations(self) -> pl.DataFrame:
        """Each `relation` and its number of `facts`, the largest first."""
        graph = self._contents.graph()
        table = graph.relations.table.select(relation="term", facts=graph.relation_sizes)
        return table.sort("facts", descending=True, maintain_order=True)

    def outside(self, path: PathLike) -> Path:
        """A path to write to. One of the project's own files is refused."""
        if self._folder.owns(as_path(path)):
            raise KgvetError(f"{path} is one of the project's own files. Export to another file.")
        return Path(path)


def as_path(path: PathLike) -> Path:
    try:
        os.lstat(path)
    except FileNotFoundError:
        pass
    except (OSError, TypeError, ValueError) as error:
        raise KgvetError(
            f"{str(path)[:200]!r} is no usable path: {getattr(error, 'strerror', error)}."
        ) from None
    return Path(path)
