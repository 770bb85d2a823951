"""Checks on what users pass in, with errors that name the cause and what is allowed."""

import difflib
import math
import numbers
import operator
import reprlib
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Entry = TypeVar("Entry")


def unknown(what: str, name: object, allowed: Collection[str]) -> ValueError:
    close = difflib.get_close_matches(str(name).lower(), list(allowed), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    choices = ", ".join(allowed) or "none"
    return ValueError(f"Unknown {what} {reprlib.repr(name)}.{hint} Allowed: {choices}.")


def look_up(what: str, name: object, table: Mapping[str, Entry]) -> Entry:
    if not isinstance(name, str) or name not in table:
        raise unknown(what, name, table)
    return table[name]


def whole_number(what: str, value: Any, least: int, most: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        pass
    else:
        if not isinstance(value, bool) and least <= number and (most is None or number <= most):
            return number
    span = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise ValueError(f"{what} must be a whole number {span}, not {reprlib.repr(value)}.")


def real_number(what: str, value: Any, least: float, most: float = math.inf) -> float:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and least <= value <= most and value < math.inf:
        return float(value)
    span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
    raise ValueError(f"{what} must be a number {span}, not {reprlib.repr(value)}.")


def true_or_false(what: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{what} must be true or false, not {reprlib.repr(value)}.")
    return bool(value)


def names(what: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return tuple(value)
    raise ValueError(f"{what} must be a list of names, not {reprlib.repr(value)}.")


def finite_array(what: str, values: Any, limit: float) -> NDArray[np.float64]:
    """A float64 copy of numbers that all lie within +-limit."""
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"{what} must be numbers, in rows of equal length, not {reprlib.repr(values)}."
        ) from None
    allowed = np.abs(array) <= limit
    if not allowed.all():
        place = np.argwhere(~allowed)[0]
        where = f" at index {place.tolist()}" if array.ndim else ""
        raise ValueError(
            f"{what} must be finite and within +-{limit:g}; found {array[tuple(place)]}{where}."
        )
    return array
