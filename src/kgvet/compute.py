"""Array types, compiled kernels, and the threads that run them."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from kgvet.needs import cores

BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.integer]
FloatArray = NDArray[np.floating]


class _Deferred:
    """Stands for a function of Numba's, which `make` gives on first use from `kgvet.compiling`."""

    _making = threading.RLock()

    def __init__(self, make: Callable[[ModuleType], Any]) -> None:
        self._make, self._made = make, None

    def _compiled(self) -> Any:
        if self._made is None:
            with self._making:
                self._made = self._made or self._make(import_module("kgvet.compiling"))
        return self._made

    def __call__(self, *arguments: object) -> object:
        return self._compiled()(*arguments)

    @property
    def _numba_type_(self) -> object:
        """Numba asks for this when it compiles a kernel that calls the function."""
        return import_module("kgvet.compiling").type_of(self._compiled())


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that releases the GIL and allocates nothing: it is handed every array."""
    stamp = source_digest()  # By the first call, the files may no longer be what was imported.
    return cast(Function, _Deferred(lambda module: module.compile_kernel(function, stamp)))


@cache
def source_digest() -> str:
    """Changes with any of the package's code, and with the prior."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    files.append(Path(__file__).parent / "model/prior.npz")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def inline[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a helper that only kernels call, into each of them."""
    return cast(Function, _Deferred(lambda module: module.compile_inline(function)))


count_bits = cast(Callable[[int], int], _Deferred(attrgetter("count_bits")))
"""The number of ones in a word, for kernels."""

prefetch = cast(Callable[[IntArray, int], None], _Deferred(attrgetter("prefetch")))
"""For kernels: starts to load `array[at]`, which will be read soon. `at` may be out of bounds."""

AHEAD = 12
"""How many steps before its use to prefetch something."""


def one_blas_thread() -> AbstractContextManager[object]:
    """For small products, whose threads would only fight others for the cores."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1, user_api="blas"))


_thread_pools = cache(ThreadpoolController)


class Workers:
    """Threads whose kernels can be stopped midway, by a time limit, an error or Ctrl-C.

    A long kernel is given `halt`, and returns early once `halt[0]` is set.
    """

    def __init__(self, threads: int | None = None, seconds: float | None = None) -> None:
        self.threads = threads or cores()
        self.halt: BoolArray = np.zeros(1, np.bool_)
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._pool = ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.halt[0] = True
        self._pool.shutdown(cancel_futures=True)

    @property
    def out_of_time(self) -> bool:
        if self._deadline is not None and time.monotonic() >= self._deadline:
            self.halt[0] = True
        return bool(self.halt[0])

    def map[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """The results in the order of the tasks, less those that the time limit cut short."""

        def whole(task: Task) -> list[Result]:
            result = [] if self.out_of_time else [work(task)]
            return [] if self.out_of_time else result

        for future in [self._pool.submit(whole, task) for task in tasks]:
            # In short waits, since Python handles Ctrl-C only between them.
            while not self.out_of_time and not wait([future], 0.05).done:
                pass
            yield from future.result()
