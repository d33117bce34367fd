"""Progress of long jobs, shown on standard error when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float | None, str], None]
"""Takes the share of a job that is done, if that is known, and a short remark on it."""


def silent(done: float | None, remark: str) -> None:
    """A `Report` that shows nothing."""


@contextmanager
def progress_bar(title: str) -> Iterator[Report]:
    if not sys.stderr.isatty():
        yield silent
        return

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
