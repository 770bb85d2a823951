"""Compiling a plain Python function, with the plain functions that it calls."""

import contextlib
import functools
import inspect
import linecache
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from carrace_gym.jit.compile import inline, strict_inline
from carrace_gym.runtime.copies import globals_of

_DATA = (int, float, complex, str, tuple, np.generic, np.ndarray)
_PLACE = re.compile(r'(?:File "|" at )(.+?)(?:", line | \()(\d+)')
_PREAMBLE = re.compile(r"Failed in \w+ mode|\W*$")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_IN_PLAIN_WORDS = {
    "NRT required": (
        "it makes a list, set, dict, array or text. Use tuples, or a NamedTuple for the terms of a "
        "reward."
    ),
    "name 'print'": "it prints.",
    "Untyped global name": "it reads an outside value that is no number, tuple, array or function.",
}


def is_ours(function: Any) -> bool:
    """Only our own code may be cached on disk: nothing tells which files a user's code reads."""
    return str(getattr(function, "__globals__", {}).get("__name__")).startswith("carrace_gym.")


def _raising(function: Callable[..., float]) -> Callable[..., float]:
    """Python's `math` raises where numba's gives NaN or infinity, which `max` could then hide."""

    def checked(x: float, *more: float) -> float:
        result = function(x, *more)
        if not (math.isfinite(result) or result == x or math.isnan(x)):
            raise ValueError
        return result

    return inline(checked)


@inline
def _clip(value: float, least: float, most: float) -> float:
    """Rewards often do this, and numba has it only for arrays."""
    return min(max(value, least), most)


def pair(x: Any, y: Any) -> Any:
    """An array in Python, and a tuple in a kernel, which cannot make arrays."""
    return np.stack([x, y], axis=-1)


_PARTIAL_FUNCTIONS = (
    *(math.sqrt, math.pow, math.log, math.log2, math.log10, math.log1p),
    *(math.exp, math.sinh, math.cosh, math.asin, math.acos, math.acosh, math.atanh),
)
_RAISING_FORMS = {id(each): _raising(each) for each in _PARTIAL_FUNCTIONS}
_COMPILED_FORMS = {id(np.clip): _clip, id(pair): inline(lambda x, y: (x, y))}


class Frozen:
    """A function as it is now: a copy of it and of its helpers, with the values that they read.

    The copy can reach nothing else. So two that are equal compile to the same code.
    """

    def __init__(self, function: Any, compile_each: Callable[[Any], Any] | None = None) -> None:
        self.function = function
        self._compile_each = compile_each
        self.names: set[str] = set()  # all that their code mentions
        self.files: set[str] = set()
        self._parts: list[object] = []
        self._held: list[object] = []  # so that no other object takes an id among the parts
        self._copies: dict[int, Any] = {}
        self._copy = self._copy_function(function, function, defaults=())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frozen) and self._parts == other._parts

    def __hash__(self) -> int:
        return hash(tuple(self._parts))

    def compilable(self, compile_each: Callable[[Any], Any]) -> Any:
        """The copy for kernels to call. It takes every argument by place."""
        return Frozen(self.function, compile_each)._copy

    def _copied(self, value: Any, attributes: tuple[str, ...] = ()) -> Any:
        if id(value) in _COMPILED_FORMS:
            self._parts.append(id(value))
            return _COMPILED_FORMS[id(value)]
        if id(value) in self._copies:
            self._parts.append(list(self._copies).index(id(value)))
            return self._copies[id(value)]
        if isinstance(value, ModuleType):
            return self._copy_module(value, attributes)
        called = value.compiled_as if hasattr(type(value), "compiled_as") else value
        if _is_plain(called):
            return self._copy_function(value, called, _defaults_of(called))
        if isinstance(called, functools.partial) and not called.args and _is_plain(called.func):
            return self._copy_function(value, called.func, _defaults_of(called))
        self._parts.append(cloudpickle.dumps(value) if isinstance(value, _DATA) else id(value))
        self._held.append(value)
        if id(value) in _RAISING_FORMS and self._compile_each is strict_inline:
            return _RAISING_FORMS[id(value)]
        return value.copy() if isinstance(value, np.ndarray) else value

    def _copy_module(self, module: ModuleType, attributes: tuple[str, ...]) -> ModuleType:
        twin = ModuleType(module.__name__)
        self._copies[id(module)] = twin  # for now, since modules can hold each other
        for name in attributes:
            if hasattr(module, name):
                setattr(twin, name, self._copied(getattr(module, name), attributes))
        del self._copies[id(module)]  # another function names other attributes of it
        return twin

    def _copy_function(self, given: Any, function: Any, defaults: tuple[Any, ...]) -> Any:
        code = function.__code__
        if code.co_flags & inspect.CO_VARKEYWORDS and self._compile_each:
            raise refusal(function, "it takes **keywords.")
        self._parts.append(code)
        names = _names_in(code)
        self.names.update(names)
        self.files.add(code.co_filename)
        # A print would wait for the GIL for ever, so numba is to find nothing that it can type.
        namespace = {"__name__": function.__module__, "print": object()}
        cells = tuple(CellType() for _ in code.co_freevars)
        count = code.co_argcount + code.co_kwonlyargcount
        twin = FunctionType(
            code.replace(co_argcount=count, co_kwonlyargcount=0), namespace, closure=cells
        )
        twin.__defaults__ = tuple(map(self._copied, defaults))
        copy = self._compile_each(twin) if self._compile_each else twin
        self._copies[id(given)] = copy
        for name in globals_of(function):
            namespace[name] = self._copied(function.__globals__[name], names)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._copied(original.cell_contents, names)
        return copy


def _names_in(code: CodeType) -> tuple[str, ...]:
    """With those in the functions that are defined inside it."""
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return sum(map(_names_in, inner), code.co_names)


def _is_plain(value: object) -> bool:
    """numba has its own forms of the libraries' functions."""
    return isinstance(value, FunctionType) and not re.match(
        r"(numpy|numba)\b", value.__module__ or ""
    )


def _defaults_of(function: Any) -> tuple[Any, ...]:
    parameters = inspect.signature(function, follow_wrapped=False).parameters
    defaults = [each.default for each in parameters.values()]
    while defaults and defaults[0] is inspect.Parameter.empty:
        del defaults[0]
    return tuple(defaults)


def quoted_line(file: str, line: int | None) -> str:
    return f'  File "{file}", line {line}: {linecache.getline(file, line or 0).strip()}'


def refusal(function: Any, reason: str, place: tuple[str, int] | None = None) -> ValueError:
    code = function.__code__
    return ValueError(
        f"{function.__name__} cannot be compiled: {reason[:600]}\n"
        f"{quoted_line(*place or (code.co_filename, code.co_firstlineno))}"
    )


@contextlib.contextmanager
def short_errors(frozen: Frozen) -> Iterator[None]:
    """Turn numba's pages about a function into its reason, and the line that it is about."""
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError, AttributeError) as error:
        text = _COLOUR.sub("", str(error))
        places = [(file, int(line)) for file, line in _PLACE.findall(text)]
        files = {Path(file).resolve() for file in frozen.files}
        own = (each for each in places if Path(each[0]).resolve() in files)
        reasons = [each.strip() for each in text.splitlines() if not _PREAMBLE.match(each)]
        raised = [each.partition(": ")[2] for each in reasons if each.startswith("TypingError: ")]
        reason = next((each for each in raised if not _PREAMBLE.match(each)), reasons[0])
        if reason.startswith("No implementation"):  # the next line has the types
            reason = f"numba cannot do {reasons[1].removeprefix('>>> ')}."
        reason = next((ours for theirs, ours in _IN_PLAIN_WORDS.items() if theirs in text), reason)
        raise refusal(frozen.function, reason, next(own, None)) from None
