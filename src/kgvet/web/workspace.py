"""The server's state: its project, and what is kept so that pages stay quick."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import polars as pl

from kgvet.errors import KgvetError, NothingToReviewError
from kgvet.project import Project
from kgvet.store.folder import Folder
from kgvet.validation.review import ESTIMATES
from kgvet.web.open_review import Kind, OpenReview
from kgvet.web.views import Views

_MOST_KEPT = 16


class Workspace:
    """Reviews and long tables are slow to make, so they are kept until the graph or a rule changes.

    They hold nothing that the project lacks, so a restart loses nothing.
    """

    def __init__(self, project: Project | Path) -> None:
        """A path need not hold a project yet."""
        self._project = project if isinstance(project, Project) else None
        self.path = project.path if isinstance(project, Project) else project.absolute()
        self._lock = threading.RLock()
        self._revision: object = None
        self._reviews: OrderedDict[tuple[Kind, str], OpenReview] = OrderedDict()
        self._tables: OrderedDict[Hashable, tuple[object, Any]] = OrderedDict()
        self._frozen: OrderedDict[Hashable, pl.DataFrame] = OrderedDict()

    @property
    def has_project(self) -> bool:
        return self._project is not None or Folder.exists(self.path)

    @property
    def project(self) -> Project:
        with self._lock:
            if not self.has_project:
                raise KgvetError("there is no project yet. Load a graph first.")
            self._project = self._project or Project.open(self.path)
            return self._project

    @property
    def views(self) -> Views:
        self._refresh()
        return self._views

    @contextmanager
    def review(self, kind: Kind, target: str = "") -> Iterator[OpenReview]:
        """`target` is a rule, a relation or a certificate's id; to resolve, any new word."""
        self._refresh()
        with self._lock:
            opened = self._reviews.get((kind, target)) or OpenReview(self.project, kind, target)
            _keep(self._reviews, (kind, target), opened)
        with opened.lock:
            yield opened

    def close_review(self, kind: Kind) -> None:
        with self._lock:
            self._reviews.pop((kind, ""), None)

    def kept[Value](self, key: Hashable, make: Callable[[], Value], version: object = 0) -> Value:
        """What `make` gave for this key, unless that was at another `version`."""
        self._refresh()
        with self._lock:
            found = (tables := self._tables).get(key)
        if found is None or found[0] != version:
            found = version, make()
        with self._lock:
            _keep(tables, key, found)
        return cast(Value, found[1])

    def frozen(self, key: Hashable, make: Callable[[], pl.DataFrame]) -> tuple[pl.DataFrame, bool]:
        """A table that stays as it is until the next load; and whether it was made just now."""
        key = key, self.kept("load", lambda: self.project.status()["graph"]["load"])
        found = self._frozen.get(key)
        table = make() if found is None else found
        with self._lock:
            _keep(self._frozen, key, table)
        return table, found is None

    def patch(self, threshold: float | None = None) -> pl.DataFrame:
        """With its `grounds`."""
        project = self.project
        return self.kept(
            ("patch", threshold),
            lambda: project.patch(threshold, grounds=True),
            project.last_write(),
        )

    def estimates(self, *, wait: bool) -> pl.DataFrame | None:
        """The stored rules' estimates. Without `wait`, None if they would take long."""
        if self.project.verdicts().is_empty() or self.project.rules().is_empty():
            return ESTIMATES.to_frame()
        self._refresh()
        with self._lock:
            is_ready = (opened := self._reviews.get(("all", ""))) and opened.first
        if not wait and not is_ready:
            return None
        with suppress(NothingToReviewError), self.review("all") as opened:
            return opened.of().estimates().unique("rule", keep="first", maintain_order=True)
        return ESTIMATES.to_frame()

    def _refresh(self) -> None:
        with self._lock:
            if (revision := self.project.revision()) != self._revision:
                self._views = Views(self.project.names())
                self._revision = revision
                self._reviews, self._tables = OrderedDict(), OrderedDict()


def _keep[Key, Value](recent: OrderedDict[Key, Value], key: Key, value: Value) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _MOST_KEPT:
        recent.popitem(last=False)
