"""All use of Numba. It is imported when the first kernel is called, since that takes a while."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba.extending
from llvmlite import ir
from numba.core.caching import FunctionCache


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache of compiled code, valid for as long as a `stamp` stays the same.

    Numba's own stamp is the kernel's file, though other files' code is compiled into the kernel.
    """

    def __init__(self, function: Callable[..., object], stamp: str) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = stamp

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Skips the set-up of the compiler and its allocator, which finished kernels never use."""
        return self._load_overload(signature, context)


def compile_kernel(function: Callable[..., object], stamp: str) -> Any:
    """Without Numba's allocator there is no reference counting, which dominates short calls."""
    compiled = numba.njit(nogil=True, _nrt=False)(function)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles anew.
        compiled._cache = _KernelCache(function, stamp)
    return compiled


def compile_inline(function: Callable[..., object]) -> Any:
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(_nrt=False, **options)(function)


def type_of(compiled: Any) -> Any:
    """The type by which a kernel that is being compiled knows a function that it calls."""
    return numba.core.registry.cpu_target.typing_context.resolve_value_type(compiled)


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def count_bits(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(context: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        # For reading, into every level of the cache, as data.
        values = [address, *(context.get_constant(numba.int32, n) for n in (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), values)

    return numba.void(array, numba.intp), emit
