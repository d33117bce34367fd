"""Verdicts, and what they come to when several reviewers give them."""

import getpass
import os
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Protocol

from kgvet.errors import KgvetError
from kgvet.graph.fact import Triple

LISTED = ""
"""In place of a rule: the fact was asked because it is on a list of the user's."""


class Context(NamedTuple):
    """What the graph said of a fact when it got a verdict, and how that was given."""

    load: int = 0
    """The number of the load whose graph the reviewer had."""
    known: bool = False
    new_terms: bool = False
    """Whether the reviewer vouched for terms that the graph lacked."""
    reviewer_error: float = 0.0
    rechecked: bool = False
    """Whether the fact was asked again because a change was held back."""
    curation: int = 0
    """The number of the curation whose budget it counts towards, if any."""
    corrects: bool = False
    """Whether it is the right value that came with the reviewer's no on the line before."""
    note: str | None = None
    source: str | None = None
    """A URL that backs the verdict."""
    drawn_from: str | None = None
    """The facts from which an audit drew this one, if it did: a graph's, or one relation's."""
    weight: float | None = None
    """For such a draw: a uniform draw's chance, divided by the chance that it had."""
    repeated: bool = False
    """Whether the fact was asked only to compare this reviewer with another."""


class Answer(NamedTuple):
    """One line of the verdict log."""

    id: int
    fact: Triple
    verdict: bool | None
    reviewer: str
    time: str
    """ISO 8601, in UTC."""
    rule: str | None
    """Under which rule the fact was asked, or `LISTED`. The verdict holds under every rule."""
    undoes: int | None
    """If set, this line only takes back the line with that id."""
    context: Context = Context()


class VerdictLog(Protocol):
    """Append-only. A line is durable by the time a call returns."""

    def context(self, fact: Triple) -> Context:
        """The context of a verdict which a reviewer gives now, with the fact before them."""

    def right_value(self, fact: Triple, typed: str) -> Triple:
        """The fact with the object that a reviewer typed in place of its own."""

    def append(self, lines: Sequence[Answer]) -> None:
        """A line with no time gets the present one."""

    def since(self, id: int) -> list[Answer]:
        """The lines after the one with this id, oldest first."""


def not_undone(lines: Iterable[Answer]) -> list[Answer]:
    """The answers that were not undone, oldest first."""
    answers = {}
    for line in lines:
        if line.undoes is None:
            answers[line.id] = line
        else:
            answers.pop(line.undoes, None)
    return list(answers.values())


def current(lines: Iterable[Answer]) -> list[Answer]:
    """Each reviewer's last answer on each fact that was not undone, in the order of their first."""
    return list({(answer.fact, answer.reviewer): answer for answer in not_undone(lines)}.values())


def undoing(answers: Iterable[Answer]) -> list[Answer]:
    """The lines that take these back."""
    return [each._replace(verdict=None, time="", rule=None, undoes=each.id) for each in answers]


def right_values(log: VerdictLog, answers: Iterable[Answer]) -> list[Answer]:
    """The right values that came with these answers, and were not undone."""
    later = [(answer.id + 1, not_undone(log.since(answer.id))) for answer in answers]
    return [a for id, lines in later for a in lines[:1] if a.id == id and a.context.corrects]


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


def of_samples(verdicts: Sequence[Answer]) -> dict[Triple, bool | None]:
    """As `agreed`, for a certificate. It says what its reviewer would confirm, so a colleague's
    answer to a repeated question is none of its sample."""
    return agreed(verdicts) | agreed(each for each in verdicts if not each.context.repeated)


def timestamp(time: datetime) -> str:
    """Such texts sort by time."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds")


def latest_moment(time: str) -> str:
    """The end of the day, minute or second that a `timestamp` names, if it names no less."""
    if not time or (moment := datetime.fromisoformat(time)).microsecond:
        return time
    seconds = 1 if moment.second else 60 if moment.hour or moment.minute else 24 * 60 * 60
    return timestamp(moment + timedelta(seconds=seconds, milliseconds=-1))


def default_reviewer() -> str:
    try:
        return os.environ.get("KGVET_REVIEWER") or getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        return "anonymous"


def checked_remarks(note: str | None, source: str | None) -> dict[str, Any]:
    """As fields of a `Context`. An empty one is none."""
    note, source = (None if text is None else str(text).strip() or None for text in (note, source))
    if source and not is_url(source):
        raise KgvetError(
            f"a source is a URL that starts with http:// or https://, not {source!r}. "
            "Anything else can go into the note."
        )
    return {"note": note, "source": source}


def is_url(text: str) -> bool:
    return bool(re.fullmatch(r'https?://[^\s<>"|]+', text, re.IGNORECASE))
