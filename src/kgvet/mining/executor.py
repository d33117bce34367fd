"""Runs the tasks of a search on threads. `cluster.py` has the executor that spans machines."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from kgvet.compute import BoolArray, Workers
from kgvet.graph.graph import Graph
from kgvet.settings import MiningSettings

type Job[Task, Result] = Callable[[Graph, BoolArray, Task], Result]
"""Takes the graph, the flag that halts its kernels, and one task.

It may be sent to another process, so it is a module's function, or a `partial` of one.
"""


class Executor(Workers):
    """This machine's threads."""

    def __init__(self, graph: Graph, settings: MiningSettings) -> None:
        super().__init__(settings.threads, settings.time_limit)
        self.graph = graph

    @property
    def width(self) -> int:
        """How many tasks run at once."""
        return self.threads

    def run[Task, Result](self, job: Job[Task, Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """The results in the order of the tasks, less those that the time limit cut short."""
        return self.map(partial(job, self.graph, self.halt), tasks)
