"""Compiling a plain Python function, with the plain functions that it calls."""

import contextlib
import dis
import functools
import linecache
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import overload

from carrace_gym.jit.compile import checked_inline

CONSTANTS = (int, float, str, tuple, np.generic, np.ndarray)
_REFUSED = {
    r"BUILD_(LIST|SET|STRING|(CONST_KEY_)?MAP) ": "it makes a list, set, dict or text. Use tuples.",
    r"MAKE_FUNCTION ": "it has a comprehension or an inner function. Use a for loop.",
    r"LOAD_GLOBAL print$": "it prints.",
}
_PLACE = re.compile(r'File "(.+)", line (\d+)')
_PREAMBLE = re.compile(r"Failed in \w+ mode|\W*$")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def names_in(code: CodeType) -> set[str]:
    """The globals and the attributes that some code names."""
    nested = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*nested)


def _is_plain(value: object) -> bool:
    """numba has its own forms of the libraries' functions."""
    return isinstance(value, FunctionType) and not re.match(
        r"(numpy|numba)\b", value.__module__ or ""
    )


def _captured(function: Any) -> dict[str, Any]:
    named = sorted(names_in(function.__code__) & function.__globals__.keys())
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {k: function.__globals__[k] for k in named} | {k: c.cell_contents for k, c in cells}


def with_helpers(function: Any) -> list[Any]:
    """The function, and each plain function that it can reach."""
    found = [function]
    for each in found:
        found += [own for own in _captured(each).values() if _is_plain(own) and own not in found]
    return found


def constants_of(function: Any) -> Callable[[], tuple[Any, ...]] | None:
    """A quick way to read the outside values that numba would freeze, if the function has any."""
    readers: list[Callable[[], Any]] = []
    for each in with_helpers(function):
        cells = dict(zip(each.__code__.co_freevars, each.__closure__ or (), strict=True))
        for name, value in _captured(each).items():
            if isinstance(value, ModuleType) and value.__name__ not in ("math", "numpy"):
                named = sorted(names_in(each.__code__) & vars(value).keys())
                own = (k for k in named if isinstance(getattr(value, k), CONSTANTS))
                readers += [functools.partial(getattr, value, k) for k in own]
            elif isinstance(value, CONSTANTS) and name in cells:
                readers.append(functools.partial(getattr, cells[name], "cell_contents"))
            elif isinstance(value, CONSTANTS):
                readers.append(functools.partial(each.__globals__.get, name))
    return (lambda: tuple([_comparable(read()) for read in readers])) if readers else None


def _comparable(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_comparable, value))
    return value.tobytes() if isinstance(value, np.ndarray) else value


def compilable(function: Any) -> Any:
    """A copy that kernels can call, with its keyword-only arguments given by place.

    A function with the attribute `compiled_as` is replaced by that.
    """
    _check_instructions(function)
    copies: dict[Any, Any] = {}

    def copied(value: Any) -> Any:
        value = getattr(value, "compiled_as", value)
        if not _is_plain(value):
            return value
        if value not in copies:
            code, namespace = value.__code__, dict(value.__globals__)
            if value is function:
                count = code.co_argcount + code.co_kwonlyargcount
                code = code.replace(co_argcount=count, co_kwonlyargcount=0)
            cells = {name: CellType() for name in code.co_freevars}
            defaults = None if value is function else value.__defaults__
            twin = FunctionType(code, namespace, None, defaults, tuple(cells.values()))
            twin.__kwdefaults__ = value.__kwdefaults__
            copies[value] = checked_inline(twin)
            for name, own in _captured(value).items():
                if name in cells:
                    cells[name].cell_contents = copied(own)
                else:
                    namespace[name] = copied(own)
        return copies[value]

    return copied(function)


@overload(np.clip, strict=False)  # type: ignore[untyped-decorator]
def _clip_a_number(a: Any, a_min: Any, a_max: Any) -> Any:
    """Rewards often do this, and numba has it only for arrays."""
    if all(isinstance(each, types.Number) for each in (a, a_min, a_max)):
        return lambda a, a_min, a_max: min(max(a, a_min), a_max)
    return None


def _refusal(function: Any, reason: str, file: str, line: int) -> ValueError:
    return ValueError(
        f"{function.__name__} cannot be compiled: {reason[:600]}\n"
        f'  File "{file}", line {line}: {linecache.getline(file, line).strip()}\n'
        "Without compiled(), it runs as plain Python."
    )


def _check_instructions(function: Any) -> None:
    """numba's own words for these are obscure, and a print would wait for the GIL for ever."""
    for code in (e.__code__ for e in with_helpers(function) if not hasattr(e, "compiled_as")):
        for step in dis.get_instructions(code):
            instruction = f"{step.opname} {step.argval}"
            for reason in (text for rule, text in _REFUSED.items() if re.match(rule, instruction)):
                line = step.positions.lineno if step.positions else None
                raise _refusal(function, reason, code.co_filename, line or code.co_firstlineno)


@contextlib.contextmanager
def short_errors(function: Any) -> Iterator[None]:
    """Turn numba's pages about a function into its reason, and the line that it is about."""
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError) as error:
        text, code = _COLOUR.sub("", str(error)), function.__code__
        places = [(file, int(line)) for file, line in _PLACE.findall(text)]
        files = {Path(each.__code__.co_filename).resolve() for each in with_helpers(function)}
        own = (each for each in places if Path(each[0]).resolve() in files)
        reasons = [each.strip() for each in text.splitlines() if not _PREAMBLE.match(each)]
        raised = [each.partition(": ")[2] for each in reasons if each.startswith("TypingError: ")]
        reason = next((each for each in raised if not _PREAMBLE.match(each)), reasons[0])
        if reason.startswith("No implementation"):  # the next line has the types
            reason = f"numba cannot do {reasons[1].removeprefix('>>> ')}."
        place = next(own, (code.co_filename, code.co_firstlineno))
        raise _refusal(function, reason, *place) from None
