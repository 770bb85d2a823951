"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc

Function = TypeVar("Function", bound=Callable[..., Any])

# A check for division by zero would stop vectorisation. Kernels allocate nothing, so they need
# no reference counts. There is no fastmath: a seed must give the same race on every machine.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_PACKAGES_WITH_KERNELS = ("sim", "agents")


@functools.cache
def _source_digest() -> str:
    root = Path(__file__).parent.parent
    files = sorted(file for name in _PACKAGES_WITH_KERNELS for file in (root / name).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    # numba raises where no directory is writable; then each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        cache = FunctionCache(function)
        # numba's own stamp covers one file, and would run stale code after an edit to a callee.
        cache._cache_file._source_stamp = (cache._cache_file._source_stamp, _source_digest())
        compiled._cache = cache


def inline(function: Function) -> Function:
    """Compile a piece of a loop body. Only kernels can call it."""
    internal = numba.njit(
        forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )
    return cast(Function, internal(function))


def routine(function: Function) -> Function:
    """Compile a step that kernels share. Only kernels can call it."""
    internal = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
    return cast(Function, internal(function))


def kernel(function: Function) -> Function:
    """Compile an entry point for Python. It is cached on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    _attach_cache(dispatcher, function)
    return cast(Function, dispatcher)


@functools.cache
def callback(function: Callable[..., None], *argument_types: Any) -> Any:
    """Compile a function that kernels call by its `.address`, so one kernel serves all of them."""
    compiled = CFunc(function, (argument_types, numba.void), locals={}, options=dict(_OPTIONS))
    _attach_cache(compiled, function)
    compiled.compile()
    return compiled
