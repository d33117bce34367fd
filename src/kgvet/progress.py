"""Progress of long jobs, for whoever watches; or else on standard error, if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

Report = Callable[[float | None, str], None]
"""Takes the share of a job that is done, if that is known, and a short remark on it."""


class Step(NamedTuple):
    """Where a job stands."""

    title: str
    done: float | None = None
    remark: str = ""


Watcher = Callable[[Step | None], None]
"""Is told of each step, and with None that its job has ended."""

_watchers: list[Watcher] = []


def silent(done: float | None, remark: str) -> None:
    """A `Report` that shows nothing."""


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Within this, the progress of all threads goes to the watcher and not to the terminal."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


@contextmanager
def progress_bar(title: str) -> Iterator[Report]:
    if _watchers:
        (watcher := _watchers[-1])(Step(title))
        try:
            yield lambda done, remark: watcher(Step(title, done and float(done), remark))
        finally:
            watcher(None)
    elif sys.stderr.isatty():
        with _terminal_bar(title) as report:
            yield report
    else:
        yield silent


@contextmanager
def _terminal_bar(title: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    remarks = TextColumn("{task.description}", style="dim", markup=False)
    columns = (TextColumn(title), BarColumn(), TimeElapsedColumn(), remarks)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)

        def report(done: float | None, remark: str) -> None:
            # Rich stops the clock of a full bar, and training fills it once an epoch.
            total = None if done is None else 1
            bar.update(task, total=total, completed=min(done or 0, 0.999), description=remark)

        yield report
