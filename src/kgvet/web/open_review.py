"""One review, shared by all who use the app."""

import threading
import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kgvet.errors import KgvetError
from kgvet.graph.fact import Triple
from kgvet.project import Project
from kgvet.validation.review import Question, Review

Kind = Literal["curate", "all", "rule", "audit", "certificate", "resolve"]
_MOST_REVIEWERS, _HELD_FOR = 24, 120


class _Shown(NamedTuple):
    fact: Triple
    reviewer: str
    since: float


@dataclass
class OpenReview:
    """It has a copy for each reviewer. Use it only within `Workspace.review`."""

    project: Project
    kind: Kind
    target: str
    lock: threading.Lock = field(default_factory=threading.Lock)
    first: Review | None = None
    _copies: dict[str, Review] = field(default_factory=dict)
    _shown: dict[str, _Shown] = field(default_factory=dict)
    """The question in each browser tab."""

    def of(self, reviewer: str = "") -> Review:
        self.first = self.first or self._start()
        if reviewer and reviewer not in self._copies:
            if len(self._copies) == _MOST_REVIEWERS:
                del self._copies[next(iter(self._copies))]
            self._copies[reviewer] = self.first.for_reviewer(reviewer)
        return self._copies.get(reviewer, self.first)

    def ask(self, reviewer: str, tab: str, question: Question | None = None) -> Question | None:
        """`question`, or else the next one that no other reviewer is looking at."""
        now, tab = time.monotonic(), tab or reviewer
        self._shown = {
            other: shown
            for other, shown in self._shown.items()
            if other != tab and now - shown.since < _HELD_FOR
        }
        taken = [shown.fact for shown in self._shown.values() if shown.reviewer != reviewer]
        if question := question or self.of(reviewer).ask(avoid=taken):
            self._shown[tab] = _Shown(question.fact, reviewer, now)
        return question

    def _start(self) -> Review:
        project, target = self.project, self.target
        match self.kind:
            case "curate":
                if (last := project.last_budget()) is None or last.is_stale:
                    raise KgvetError("no curation of this dump has begun. Start one from Home.")
                # A budget of 0 opens the last one as it stands, even if it is spent.
                return project.curate(budget=0, level=last.settings.level)
            case "audit":
                return project.audit(target or None)
            case "resolve":
                return project.resolve()
            case "certificate":
                return project.certification(target)
            case _:
                return project.review(target if self.kind == "rule" else None)
