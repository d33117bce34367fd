"""Who runs the tasks of a search. `cluster.py` has the crew that spans machines."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from kgvet.compute import BoolArray, Workers
from kgvet.graph.graph import Graph
from kgvet.settings import MiningSettings

type Job[Part, Result] = Callable[[Graph, BoolArray, Part], Result]
"""Takes the graph, the flag that halts its kernels, and one part of the work.

It may be sent to another process, so it is a module's function, or a `partial` of one.
"""


class Crew(Workers):
    """This machine's threads."""

    def __init__(self, graph: Graph, settings: MiningSettings) -> None:
        super().__init__(settings.threads, settings.time_limit)
        self.graph = graph

    @property
    def width(self) -> int:
        """How many tasks run at once."""
        return self.threads

    def run[Part, Result](self, job: Job[Part, Result], parts: Iterable[Part]) -> Iterator[Result]:
        """The results in the order of the parts, less those that the time limit cut short."""
        return self.map(partial(job, self.graph, self.halt), parts)
