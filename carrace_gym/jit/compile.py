"""How kernels are compiled."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.ccallback import CFunc

from carrace_gym.jit.cache import attach_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# A check for division by zero would stop vectorisation. Kernels allocate nothing, so they need
# no reference counts. There is no fastmath: a seed must give the same race on every machine.
_OPTIONS = {"error_model": "numpy", "_nrt": False}

if numba.config.DISABLE_JIT:
    raise ValueError(
        "NUMBA_DISABLE_JIT is set, and carrace-gym's simulator runs only compiled. Unset it."
    )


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
    attach_cache(dispatcher, function)
    return cast(Function, dispatcher)


@functools.cache
def callback(function: Callable[..., None], *argument_types: Any, cached: bool) -> Any:
    """Compile a function that kernels call by its `.address`, so one kernel serves all of them.

    Only the package's own code may be `cached`: nothing tells which files a user's code reads.
    """
    compiled = CFunc(function, (argument_types, numba.void), locals={}, options=dict(_OPTIONS))
    if cached:
        attach_cache(compiled, function)
    compiled.compile()
    return compiled
