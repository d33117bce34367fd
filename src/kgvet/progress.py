"""Progress of long jobs, shown on standard error when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float, str], None]
"""Takes the share of a job that is done, and a short remark on it."""


def silent(done: float, remark: str) -> None:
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

        def report(done: float, remark: str) -> None:
            # Rich stops the clock of a full bar, and training fills it once an epoch.
            bar.update(task, total=1, completed=min(done, 0.999), description=remark)

        yield report
