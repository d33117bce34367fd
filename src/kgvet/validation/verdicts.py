"""Verdicts, and what they come to when several reviewers give them."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

Fact = tuple[str, str, str]


class Answer(NamedTuple):
    """One line of the verdict log."""

    id: int
    fact: Fact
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

    def record(self, fact: Fact, verdict: bool | None, reviewer: str, rule: str | None) -> None: ...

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


def settled(verdicts: Iterable[Answer]) -> dict[Fact, bool | None]:
    """Each fact's verdict by majority of yes and no. A tie is unsure."""
    lead: dict[Fact, int] = {}
    for answer in verdicts:
        vote = 0 if answer.verdict is None else 2 * answer.verdict - 1
        lead[answer.fact] = lead.get(answer.fact, 0) + vote
    return {fact: None if votes == 0 else votes > 0 for fact, votes in lead.items()}
