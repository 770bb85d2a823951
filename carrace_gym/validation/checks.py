"""Checks on single values. msgspec does the checking, and these give its errors plain words."""

import difflib
import reprlib
import sys
import typing
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, TypeVar, cast

import msgspec
import numpy as np
from msgspec import Meta
from msgspec import inspect as types
from numpy.typing import NDArray

Entry = TypeVar("Entry")
_PLAIN_WORDS = {types.BoolType: "true or false", types.StrType: "a name", types.DictType: "a table"}


def unknown(what: str, name: object, allowed: Collection[str]) -> ValueError:
    close = difflib.get_close_matches(str(name).lower(), list(allowed), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    choices = ", ".join(allowed) or "none"
    return ValueError(f"Unknown {what} {reprlib.repr(name)}.{hint} Allowed: {choices}.")


def check_keywords(taker: str, given: Iterable[str], allowed: Collection[str]) -> None:
    """The error begins in Python's own words, by which TorchRL knows to try again without one."""
    for name in given:
        if name not in allowed:
            reason = unknown("option", name, allowed)
            raise TypeError(f"{taker} got an unexpected keyword argument {name!r}. {reason}")


def look_up(what: str, name: object, table: Mapping[str, Entry]) -> Entry:
    if not isinstance(name, str) or name not in table:
        raise unknown(what, name, table)
    return table[name]


def between(least: float, most: float | None = None) -> Meta:
    """The bounds of a setting, both included: `Annotated[int, between(1, 100)]`."""
    return Meta(ge=least, le=most)


Count = Annotated[int, between(1)]
Fraction = Annotated[float, between(0, 1)]


def checked(what: str, value: object, annotation: object) -> Any:
    """The value as the annotated type. Lists become tuples, and numpy's numbers Python's."""
    try:
        return msgspec.convert(_without_numpy(value), annotation)
    except msgspec.ValidationError:
        kind = types.type_info(annotation)
    if isinstance(kind, types.LiteralType) and all(isinstance(each, str) for each in kind.values):
        raise unknown(what, value, typing.get_args(annotation))
    raise ValueError(f"{what} must be {_in_words(kind)}, not {reprlib.repr(value)}.")


def _without_numpy(value: object) -> object:
    if isinstance(value, list | tuple | range):
        return [_without_numpy(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _in_words(kind: types.Type) -> str:
    match kind:
        case types.IntType(ge=least, le=most) | types.FloatType(ge=least, le=most):
            number = "a whole number" if isinstance(kind, types.IntType) else "a number"
            if kind.multiple_of == 2:
                number = "an even number"
            if most is None or most == sys.float_info.max:
                return number if least is None else f"{number} of at least {least:.15g}"
            return f"{number} from {least:.15g} to {most:.15g}"
        case types.VarTupleType(item_type=entry, min_length=least, max_length=most):
            size = ""
            if most:
                size = f" of up to {most}"
            elif least:
                size = " of one or more"
            if entry == types.StrType():
                return f"a list{size} of names"
            return f"a list{size}, each {_in_words(entry)}"
        case types.UnionType(types=choices):
            return " or ".join(_in_words(each) for each in choices if each != types.NoneType())
        case types.LiteralType(values=values):
            *others, last = map(repr, values)
            return f"{', '.join(others)} or {last}" if others else last
    return _PLAIN_WORDS[type(kind)]


def whole_number(what: str, value: object, least: int, most: int | None = None) -> int:
    return cast(int, checked(what, value, Annotated[int, between(least, most)]))


def real_number(what: str, value: object, least: float, most: float = sys.float_info.max) -> float:
    return cast(float, checked(what, value, Annotated[float, between(least, most)]))


def finite_array(what: str, values: object, limit: float) -> NDArray[np.float64]:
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
