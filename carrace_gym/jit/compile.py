"""How kernels are compiled: by numba's own compiler, with these options.

These are private to numba: the options `_nrt`, `no_cpython_wrapper` and `no_cfunc_wrapper`; the
class that `njit` makes, of which `_Helper` extends one method; and the class that `cfunc` makes,
since `cfunc` itself would compile before our cache could be attached.
"""

import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.ccallback import CFunc
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from carrace_gym.jit.cache import attach_cache, copy_of, name_uniquely
from carrace_gym.jit.indices import allow_enums_as_indices
from carrace_gym.jit.intrinsics import FLOATS

Function = TypeVar("Function", bound=Callable[..., Any])
RecordType: TypeAlias = np.dtype[np.void]

# A check for division by zero would stop vectorisation. Kernels allocate nothing, so they need
# no reference counts. There is no fastmath: a seed must give the same race on every machine.
# A function would take any option that is left out from whichever caller compiled it first.
_OPTIONS = {
    "error_model": "numpy",
    "_nrt": False,
    "fastmath": False,
    "forceinline": False,
    "no_cfunc_wrapper": True,
}

if numba.config.DISABLE_JIT:
    raise ValueError(
        "NUMBA_DISABLE_JIT is set, and carrace-gym's simulator runs only compiled. Unset it."
    )
allow_enums_as_indices()


class Callback(Protocol):
    """Compiled code that kernels call by its address, for as long as this object is kept."""

    address: int


class _Helper(CPUDispatcher):  # type: ignore[misc]
    """Is compiled once for a type of argument, where `njit` would do so for each constant.

    That saves a second of the first compile. A loop whose length must be known, so that the loop
    around it vectorises, can take it from the length of a tuple.
    """

    def __call__(self, *arguments: object) -> None:
        raise TypeError("Only a kernel can call this, since it has no wrapper for Python.")

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        name_uniquely(self.py_func)
        return super().get_call_template(list(map(numba.types.unliteral, arguments)), keywords)


def _helper(function: Function, **own: object) -> Function:
    options = _OPTIONS | own | {"nopython": True, "no_cpython_wrapper": True}
    return cast(Function, _Helper(copy_of(function), targetoptions=options))


def inline(function: Function) -> Function:
    """Compile a piece of a loop body. Only kernels can call it."""
    return _helper(function, forceinline=True)


def checked_inline(function: Function) -> Function:
    """The same for a user's code, in which an index out of range is an error."""
    return _helper(function, forceinline=True, boundscheck=True)


def strict_inline(function: Function) -> Function:
    """The same where a division by zero is an error too, as it is in Python."""
    return _helper(function, forceinline=True, boundscheck=True, error_model="python")


def routine(function: Function) -> Function:
    """Compile a step that kernels share. Only kernels can call it."""
    return _helper(function)


def uncached_kernel(function: Function, **own: object) -> Function:
    """Compile an entry point for Python that calls a user's code."""
    return cast(Function, numba.njit(function, nogil=True, **_OPTIONS | own))


def kernel(function: Function, **own: object) -> Function:
    """Compile an entry point for Python. It is cached on disk and releases the GIL."""
    copy: Function = copy_of(function)
    compiled = uncached_kernel(copy, **own)
    attach_cache(compiled, copy)
    return compiled


def entry_point(compiled: Any, arguments: tuple[object, ...]) -> Callable[..., Any]:
    """A kernel's code for the types of these arguments, which it then takes without a check.

    To find the code by the types at each call takes as long as a step of one race does.
    """
    return cast(Callable[..., Any], compiled.compile(tuple(map(numba.typeof, arguments))))


def array_kernel(function: Function) -> Function:
    """Compile a learner's kernel, which Python or another of its kind can call.

    It may allocate, call BLAS and reorder sums, so it may round otherwise on another processor.
    """
    return kernel(function, _nrt=True, fastmath={"reassoc", "contract", "nsz"})


def variant(name: str, function: Function) -> Function:
    """Name a closure after what it closes over, since the disk cache goes by the name."""
    function.__qualname__ = f"{function.__name__}_{name}"
    return function


def _callback(function: Callable[..., None], arguments: tuple[Any, ...], cached: bool) -> Callback:
    copy = copy_of(function)
    compiled = CFunc(copy, (arguments, numba.void), {}, _OPTIONS)
    if cached:
        attach_cache(compiled, copy)
    compiled.compile()
    return cast(Callback, compiled)


def driver_callback(drive: Callable[..., None], buffers: RecordType, cached: bool) -> Callback:
    """Compile `drive(buffers, start, stop, floats)`, which kernels call by its `.address`.

    Only the package's own code may be `cached`: nothing tells which files a user's code reads.
    """
    # Lanes are unsigned, because a test for negative indices would stop vectorisation.
    return _callback(drive, (numba.from_dtype(buffers), numba.uintp, numba.uintp, FLOATS), cached)


def callback(function: Callable[..., None], block: RecordType, cached: bool) -> Callback:
    """The same for `function(block, car, start, stop, floats, floats, stride, stride)`."""
    places = (numba.from_dtype(block), numba.intp, numba.uintp, numba.uintp)
    return _callback(function, (*places, FLOATS, FLOATS, numba.intp, numba.intp), cached)


_element_type = functools.cache(numba.from_dtype)  # it takes a millisecond for nested records


def type_of(table: NDArray[Any]) -> object:
    """That of a contiguous array."""
    element = _element_type(table.dtype)
    return numba.types.Array(element, table.ndim, "C", readonly=not table.flags.writeable)


def callback_of(function: Callable[..., None], block: RecordType, table: object) -> Callback:
    """The same for one of our own `function(block, table, index)`. `table` is from `type_of`."""
    return _callback(function, (numba.from_dtype(block), table, numba.intp), cached=True)


class CompilingClock(event.Listener):  # type: ignore[misc]
    """While it is `running`, it adds up the `seconds` of compiling and of loading kernels."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.seconds = 0.0
        self._now = now
        self._began: list[float] = []  # one compilation can begin within another

    def running(self) -> Any:
        return event.install_listener("numba:compiler_lock", self)

    def on_start(self, _event: object) -> None:
        self._began.append(self._now())

    def on_end(self, _event: object) -> None:
        began = self._began.pop()
        if not self._began:
            self.seconds += self._now() - began
