"""The reviews that are open, shared by all who use the app."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from kgvet.errors import NothingToReviewError
from kgvet.graph.fact import Triple
from kgvet.project import Project
from kgvet.validation.review import ESTIMATES, Question, Review
from kgvet.web.wording import Wording

Kind = Literal["all", "rule", "audit", "certificate", "resolve"]
_MOST_OPEN, _MOST_REVIEWERS, _HELD_FOR = 12, 24, 120


@dataclass
class Opened:
    """One review, with a copy for each reviewer. Use it only within `Desk.open`."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    first: Review | None = None
    copies: dict[str, Review] = field(default_factory=dict)
    shown: dict[str, tuple[Triple, float]] = field(default_factory=dict)
    """The fact on each reviewer's screen, and since when."""

    def review(self, reviewer: str = "") -> Review:
        assert self.first is not None
        if reviewer and reviewer not in self.copies:
            if len(self.copies) == _MOST_REVIEWERS:
                del self.copies[next(iter(self.copies))]
            self.copies[reviewer] = self.first.for_reviewer(reviewer)
        return self.copies.get(reviewer, self.first)

    def ask(self, reviewer: str, question: Question | None = None) -> Question | None:
        """`question`, or else the next one that no other reviewer is looking at."""
        now = time.monotonic()
        self.shown = {
            k: v for k, v in self.shown.items() if k != reviewer and now - v[1] < _HELD_FOR
        }
        question = question or self.review(reviewer).ask(avoid=[f for f, _ in self.shown.values()])
        if question:
            self.shown[reviewer] = question.fact, now
        return question


class Desk:
    """Reviews are slow to open and quick to go on with, so they are kept until the project changes.

    They hold nothing that the verdict log lacks, so a restart loses nothing.
    """

    def __init__(self, project: Project) -> None:
        self.project, self._lock = project, threading.Lock()
        self._revision: object = None
        self._opened: OrderedDict[tuple[Kind, str], Opened] = OrderedDict()

    @property
    def wording(self) -> Wording:
        self._refresh()
        return self._wording

    @contextmanager
    def open(self, kind: Kind, target: str = "") -> Iterator[Opened]:
        """`target` is a rule, a relation or a certificate's id; to resolve, any new word."""
        self._refresh()
        with self._lock:
            opened = self._opened.setdefault((kind, target), Opened())
            self._opened.move_to_end((kind, target))
            if len(self._opened) > _MOST_OPEN:
                self._opened.popitem(last=False)
        with opened.lock:
            if opened.first is None:
                opened.first = self._start(kind, target)
            yield opened

    def estimates(self, *, wait: bool) -> pl.DataFrame | None:
        """The stored rules' estimates. Without `wait`, None if they would take long."""
        if self.project.verdicts().is_empty() or self.project.rules().is_empty():
            return ESTIMATES.to_frame()
        self._refresh()
        with self._lock:
            ready = (opened := self._opened.get(("all", ""))) and opened.first
        if not wait and not ready:
            return None
        with suppress(NothingToReviewError), self.open("all") as opened:
            return opened.review().estimates().unique("rule", keep="first", maintain_order=True)
        return ESTIMATES.to_frame()

    def _start(self, kind: Kind, target: str) -> Review:
        if kind == "audit":
            return self.project.audit(target or None)
        if kind == "resolve":
            return self.project.resolve()
        if kind == "certificate":
            return self.project.certification(target)
        return self.project.review(target if kind == "rule" else None)

    def _refresh(self) -> None:
        with self._lock:
            if (revision := self.project.revision()) != self._revision:
                self._wording = Wording(self.project.names())
                self._revision, self._opened = revision, OrderedDict()
