"""Verdicts, and what they come to when several reviewers give them."""

import getpass
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from kgvet.graph.fact import Triple


class Answer(NamedTuple):
    """One line of the verdict log."""

    id: int
    fact: Triple
    verdict: bool | None
    reviewer: str
    time: str
    """ISO 8601, in UTC."""
    rule: str | None
    """Under which rule the fact was asked. The verdict holds for the fact under every rule."""
    undoes: int | None
    """If set, this line only takes back the line with that id."""


class VerdictLog(Protocol):
    """Append-only. A line is durable by the time a call returns."""

    def record(
        self, fact: Triple, verdict: bool | None, reviewer: str, rule: str | None
    ) -> None: ...

    def undo(self, answer: Answer) -> None: ...

    def since(self, id: int) -> list[Answer]:
        """The lines after the one with this id, oldest first."""


def standing(lines: Iterable[Answer]) -> list[Answer]:
    """The answers that were not undone, oldest first."""
    answers = {}
    for line in lines:
        if line.undoes is None:
            answers[line.id] = line
        else:
            answers.pop(line.undoes, None)
    return list(answers.values())


def current(lines: Iterable[Answer]) -> list[Answer]:
    """Each reviewer's last standing answer on each fact, in the order of their first."""
    return list({(answer.fact, answer.reviewer): answer for answer in standing(lines)}.values())


def settled(verdicts: Iterable[Answer]) -> dict[Triple, bool | None]:
    """Each fact's verdict by majority of yes and no. A tie is unsure."""
    lead: dict[Triple, int] = {}
    for answer in verdicts:
        vote = 0 if answer.verdict is None else 2 * answer.verdict - 1
        lead[answer.fact] = lead.get(answer.fact, 0) + vote
    return {fact: None if votes == 0 else votes > 0 for fact, votes in lead.items()}


def agreed(verdicts: Iterable[Answer]) -> dict[Triple, bool | None]:
    """Each fact's verdict if no reviewer says the opposite, and else unsure."""
    said: dict[Triple, set[bool | None]] = {}
    for answer in verdicts:
        said.setdefault(answer.fact, set()).add(answer.verdict)
    return {fact: None if (True in s) == (False in s) else True in s for fact, s in said.items()}


def timestamp(time: datetime) -> str:
    """Such texts sort by time."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds")


def default_reviewer() -> str:
    try:
        return os.environ.get("KGVET_REVIEWER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "anonymous"
