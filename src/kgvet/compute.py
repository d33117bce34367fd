"""Array types, compiled kernels, and the threads that run them."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, cast

import numba.extending
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from kgvet.needs import cores

BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.integer]
FloatArray = NDArray[np.floating]


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that allocates nothing: its caller hands it every array.

    That lets Numba drop reference counting, which otherwise dominates short calls.
    """
    compiled = numba.njit(nogil=True, _nrt=False)(function)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles anew.
        compiled.enable_caching()
        # Numba stamps the cache by the kernel's own file, yet compiles other files' code into it.
        compiled._cache._cache_file._source_stamp = source_digest()
    return cast(Function, compiled)


@cache
def source_digest() -> str:
    """Changes with any of the package's code, and with the prior."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    files.append(Path(__file__).parent / "model/prior.npz")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def inline[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a helper that only kernels call, into each of them."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(_nrt=False, **options)(function))


def _count_bits(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


count_bits: Callable[[int], int] = numba.extending.intrinsic(_count_bits)
"""The number of ones in a word, for kernels."""


def _prefetch(context: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        # For reading, into every level of the cache, as data.
        values = [address, *(context.get_constant(numba.int32, n) for n in (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), values)

    return numba.void(array, numba.intp), emit


prefetch: Callable[[IntArray, int], None] = numba.extending.intrinsic(_prefetch)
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
