"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler

from carrace_gym.jit.cache import attach_cache, digest
from carrace_gym.jit.intrinsics import FLOATS

Function = TypeVar("Function", bound=Callable[..., Any])

# A check for division by zero would stop vectorisation. Kernels allocate nothing, so they need
# no reference counts. There is no fastmath: a seed must give the same race on every machine.
_OPTIONS = {"error_model": "numpy", "_nrt": False}

if numba.config.DISABLE_JIT:
    raise ValueError(
        "NUMBA_DISABLE_JIT is set, and carrace-gym's simulator runs only compiled. Unset it."
    )


class _Compiler(Compiler):  # type: ignore[misc]
    """Puts a hash of the argument types into each function's symbol.

    numba names a record type by a count within the process, so code that two processes cached
    could otherwise share a symbol, and one be linked in the other's place.
    """

    def define_pipelines(self) -> Any:
        function = self.state.func_id
        function.unique_id = int(digest(function.unique_id, self.state.args), 16)
        return super().define_pipelines()


def _compiled(function: Function, **options: Any) -> Function:
    decorator = numba.njit(pipeline_class=_Compiler, no_cfunc_wrapper=True, **_OPTIONS | options)
    return cast(Function, decorator(function))


def inline(function: Function) -> Function:
    """Compile a piece of a loop body. Only kernels can call it."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True)


def routine(function: Function) -> Function:
    """Compile a step that kernels share. Only kernels can call it."""
    return _compiled(function, no_cpython_wrapper=True)


def kernel(function: Function) -> Function:
    """Compile an entry point for Python. It is cached on disk and releases the GIL."""
    dispatcher = _compiled(function, nogil=True)
    attach_cache(dispatcher, function)
    return dispatcher


def array_kernel(function: Function) -> Function:
    """Compile a learner's kernel, which Python or another of its kind can call.

    It may allocate, call BLAS and reorder sums, so it may round otherwise on another processor.
    """
    dispatcher = _compiled(function, nogil=True, _nrt=True, fastmath={"reassoc", "contract", "nsz"})
    attach_cache(dispatcher, function)
    return dispatcher


def variant(name: str, function: Function) -> Function:
    """Name a closure after what it closes over, since the disk cache goes by the name."""
    function.__qualname__ = f"{function.__name__}_{name}"
    return function


def driver_callback(drive: Callable[..., None], buffers: Any, cached: bool) -> Any:
    """Compile a function that `call_driver` calls by its `.address`, so one kernel serves all.

    Only the package's own code may be `cached`: nothing tells which files a user's code reads.
    """
    # Lanes are unsigned, because a test for negative indices would stop vectorisation.
    signature = (numba.from_dtype(buffers), numba.uintp, numba.uintp, FLOATS), numba.void
    compiled = CFunc(drive, signature, {}, dict(_OPTIONS), _Compiler)
    if cached:
        attach_cache(compiled, drive)
    compiled.compile()
    return compiled
