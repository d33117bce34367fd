"""Runs a search's tasks on Dask distributed.

No array of the graph is sent. A worker maps the project's files, and so reads only the pages that
its tasks touch. Tasks have no effects, so Dask can run those of a lost worker again.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from importlib.metadata import version
from typing import Any
from uuid import uuid4

import distributed
import numpy as np

from kgvet.compute import BoolArray, IntArray
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.graph.schema import Selection
from kgvet.mining.executor import Executor, Job
from kgvet.settings import MiningSettings

PATIENCE = 30
"""Seconds to wait for a worker while the cluster has none."""

_TO_CONNECT, _TO_HALT = 10, 3
_DASK_LOG = logging.getLogger("distributed.client")


class Cluster(Executor):
    def __init__(
        self, graph: Graph, settings: MiningSettings, address: str, map_graph: Callable[[], Graph]
    ) -> None:
        """`map_graph` is called on each worker, and gives the project's graph there."""
        super().__init__(graph, settings)
        map_graph = partial(_without, np.flatnonzero(graph.relation_sizes == 0), map_graph)
        self._address, self._search = address, _Search(uuid4().hex, version("kgvet"), map_graph)
        try:
            self._client = distributed.Client(address, timeout=_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise KgvetError(
                f"cannot reach a Dask scheduler at {address}: {error}.\n"
                "Start one with `dask scheduler`, and give its address, such as tcp://host:8786."
            ) from None
        _DASK_LOG.addFilter(self._unheard)

    def _unheard(self, record: logging.LogRecord) -> bool:
        """The client logs tracebacks for what `_explained` then says in a sentence."""
        return False

    def __exit__(self, *_: object) -> None:
        with suppress(OSError, CancelledError, RuntimeError), self._client as client:
            halt = partial(client.run, _halt, self._search, on_error="ignore")
            client.sync(halt, callback_timeout=_TO_HALT)  # A frozen worker would never reply.
        _DASK_LOG.removeFilter(self._unheard)
        super().__exit__()

    @property
    def width(self) -> int:
        return self._wait_for_workers()

    def _wait_for_workers(self) -> int:
        """How many threads they have."""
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

    def run[Task, Result](self, job: Job[Task, Result], tasks: Iterable[Task]) -> Iterator[Result]:
        with self._explained():
            futures = [
                self._client.submit(_Call(self._search, job, task), key=f"kgvet-{uuid4().hex}")
                for task in tasks
            ]
            for future in futures:
                yield from self._outcome(future)

    def _outcome(self, future: distributed.Future[Any]) -> list[Any]:
        """Its result, unless time runs out. A worker may be lost while it holds that, too."""
        seconds = 0.2
        while not self.out_of_time:
            with suppress(TimeoutError):
                future.exception(timeout=0.2)  # Waits, and fetches no result.
                return [future.result(timeout=(seconds := 2 * seconds))]
            self._wait_for_workers()
        return []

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
class _Call:
    search: _Search
    job: Job[Any, Any]
    task: object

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
        return self.job(graph, held.halt, self.task)


@lru_cache(16)
def _held(search: _Search) -> _Held:
    return _Held(np.zeros(1, np.bool_))


def _halt(search: _Search) -> None:
    held = _held(search)
    held.halt[0], held.graph = True, None


def _without(relations: IntArray, map_graph: Callable[[], Graph]) -> Graph:
    return Selection(map_graph(), relations).rest
