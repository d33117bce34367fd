"""Which verdicts of an imported table are news to the log."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from kgvet.validation.verdicts import Answer, latest_moment, not_undone, timestamp


class Merge(NamedTuple):
    news: list[Answer]
    """To be appended to the log."""
    outdated: list[Answer]
    """The answers that their reviewer has since changed or undone."""


def merge(log: Sequence[Answer], imported: Iterable[Answer]) -> Merge:
    """An imported answer with no `time` is taken as given now."""
    histories = defaultdict(list)
    for line in log:
        histories[line.fact, line.reviewer].append(line)
    result = Merge([], [])
    for new in imported:
        if not (history := histories.get((new.fact, new.reviewer))):
            result.news.append(new)
            continue
        present, last = (
            next(reversed(not_undone(history)), None),
            max(line.time for line in history),
        )
        new = new._replace(rule=present.rule if present else None)
        if present and present.verdict == new.verdict:
            if new.time > last and new.context.load > present.context.load:
                result.news.append(new)  # It is said again, of a later dump.
            elif new.context.new_terms and not present.context.new_terms:
                context = present.context._replace(new_terms=True)
                result.news.append(present._replace(context=context))
        elif not new.time:
            result.news.append(new)
        elif latest_moment(new.time) < last or any(_is_copy(new, old) for old in history):
            result.outdated.append(new)
        else:
            just_after = timestamp(datetime.fromisoformat(last) + timedelta(milliseconds=1))
            result.news.append(new._replace(time=max(new.time, just_after)))
    return result


def _is_copy(new: Answer, old: Answer) -> bool:
    """Whether it may be an export of the old line, its time cut short by a spreadsheet or not."""
    same = old.undoes is None and old.verdict == new.verdict
    return same and new.time <= old.time <= latest_moment(new.time)
