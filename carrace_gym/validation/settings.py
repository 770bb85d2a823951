"""Typed settings, and building them from the plain data of a file or a command line."""

import contextlib
import dataclasses
import functools
import inspect
import reprlib
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from carrace_gym.validation.checks import checked, unknown

Built = TypeVar("Built")
SettingsTable: TypeAlias = Mapping[str, Any]  # by name, as a recipe or a user gives them


class Settings:
    """The base of a dataclass whose fields are checked against their annotations when it is made.

    A field with `metadata={"convert": function}` goes through that function instead. The fields
    that a user's subclass adds are taken as they come.
    """

    def __post_init__(self) -> None:
        kind: Any = type(self)
        self._fill_in(**{name: check(getattr(self, name)) for name, check in _checks(kind).items()})

    def _fill_in(self, **values: object) -> None:
        """For `__post_init__`: set fields to their final values, though the class is frozen."""
        vars(self).update(values)


@functools.cache
def _checks(kind: Any) -> dict[str, Callable[[object], object]]:
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("carrace_gym.")]
    annotations: dict[str, object] = {}
    for base in ours:
        annotations |= inspect.get_annotations(base)
    return {
        field.name: field.metadata.get("convert")
        or functools.partial(checked, field.name, annotation=annotations[field.name])
        for field in dataclasses.fields(kind)
        if field.name in annotations
    }


def build(kind: type[Built], values: object, what: str) -> Built:
    """Make a dataclass, which checks its own values. An unknown setting is an error."""
    if not isinstance(values, Mapping):
        raise ValueError(f"The {what} settings must be a table, not {reprlib.repr(values)}.")
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for name in values:
        if name not in names:
            raise unknown(f"{what} setting", name, names)
    return kind(**values)


def merged(defaults: SettingsTable, changes: SettingsTable) -> dict[str, Any]:
    """The defaults with the changes made, also within tables."""
    result = dict(defaults)
    for name, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(name), Mapping)
        result[name] = merged(result[name], value) if both_tables else value
    return result


def parse_setting(change: str) -> dict[str, Any]:
    """KEY=VALUE, as in TOML."""
    key, equals, value = change.partition("=")
    if equals:
        # Python's True is TOML's true, and a bare word is a string.
        for spelling in (value, value.lower(), f"'{value}'"):
            with contextlib.suppress(tomllib.TOMLDecodeError, RecursionError):
                return tomllib.loads(f"{key} = {spelling}")
    raise ValueError(f"A setting is written KEY=VALUE, not {change!r}.")
