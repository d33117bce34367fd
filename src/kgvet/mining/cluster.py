"""Runs a search's tasks on Dask distributed.

No array of the graph is sent. A worker maps the project's files, and so reads only the pages that
its tasks touch. Tasks have no effects, so Dask can run those of a lost worker again.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from typing import Any
from uuid import uuid4

import numpy as np

from kgvet.compute import BoolArray
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.mining.crew import Crew, Job, Part, Result
from kgvet.settings import MiningSettings

try:
    import distributed
except ImportError:
    raise KgvetError("mining on a cluster needs Dask: pip install 'kgvet[cluster]'.") from None

PATIENCE = 30
"""Seconds to wait for a worker while the cluster has none."""

_TO_CONNECT = 10


class Cluster(Crew):
    def __init__(
        self, graph: Graph, settings: MiningSettings, address: str, map_graph: Callable[[], Graph]
    ) -> None:
        """`map_graph` is called on each worker, and gives the same graph there."""
        super().__init__(graph, settings)
        self._address, self._search = address, _Search(uuid4().hex, version("kgvet"), map_graph)
        try:
            self._client = distributed.Client(address, timeout=_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise KgvetError(
                f"cannot reach a Dask scheduler at {address}: {error}.\n"
                "Start one with `dask scheduler`, and give its address, such as tcp://host:8786."
            ) from None

    def __exit__(self, *_: object) -> None:
        with suppress(OSError, CancelledError, RuntimeError), self._client as client:
            client.run(_halt, self._search, on_error="ignore")
        super().__exit__()

    @property
    def width(self) -> int:
        deadline = time.monotonic() + PATIENCE
        with self._explained():
            while not (threads := sum(self._client.nthreads().values())) and not self.out_of_time:
                if time.monotonic() > deadline:
                    raise KgvetError(
                        f"the cluster has had no worker for {PATIENCE} s.\n"
                        f"Start some with `dask worker {self._address}`."
                    )
                time.sleep(0.1)
        return max(int(threads), 1)

    def run(self, job: Job[Part, Result], parts: Iterable[Part]) -> Iterator[Result]:
        with self._explained():
            futures = [
                self._client.submit(_Task(self._search, job, part), key=f"kgvet-{uuid4().hex}")
                for part in parts
            ]
            for future in futures:
                while not (future.done() or self.out_of_time):
                    with suppress(TimeoutError):
                        future.exception(timeout=0.2)  # Waits, and fetches no result.
                    if not future.done():
                        _ = self.width  # Raises once the cluster has been empty for too long.
                if future.done():
                    yield future.result()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker:
            raise KgvetError(
                "one task ended each worker that it ran on. Give the workers more memory, and "
                "start them with --memory-limit 0."
            ) from None
        except (OSError, CancelledError, RuntimeError, ImportError) as error:
            raise KgvetError(
                f"the cluster at {self._address} failed: {error!r}.\n"
                "Its scheduler and workers must be running, each with kgvet installed."
            ) from None


@dataclass(frozen=True)
class _Search:
    id: str
    version: str = field(compare=False)
    map_graph: Callable[[], Graph] = field(compare=False)


@dataclass
class _Held:
    """What a worker keeps between the tasks of one search."""

    halt: BoolArray
    graph: Graph | None = None


@dataclass(frozen=True, eq=False)
class _Task:
    search: _Search
    job: Job[Any, Any]
    part: object

    def __call__(self) -> Any:
        if (own := version("kgvet")) != self.search.version:
            raise KgvetError(f"a worker has kgvet {own}. Install {self.search.version} on each.")
        held = _held(self.search)
        try:
            graph = held.graph = held.graph or self.search.map_graph()
        except KgvetError as error:
            raise KgvetError(
                f"for a worker, {str(error).splitlines()[0]}\n"
                "Each worker needs the project's folder at the same path as this machine."
            ) from None
        return self.job(graph, held.halt, self.part)


@lru_cache(16)
def _held(search: _Search) -> _Held:
    return _Held(np.zeros(1, np.bool_))


def _halt(search: _Search) -> None:
    held = _held(search)
    held.halt[0], held.graph = True, None
