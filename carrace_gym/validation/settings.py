"""Building typed settings from the plain data of a file or a command line."""

import dataclasses
import reprlib
import tomllib
from collections.abc import Mapping
from typing import Any, TypeVar

from carrace_gym.validation.checks import unknown

Settings = TypeVar("Settings")


def build(kind: type[Settings], values: Any, what: str) -> Settings:
    """Make a dataclass, which checks its own values. An unknown setting is an error."""
    if not isinstance(values, Mapping):
        raise ValueError(f"The {what} settings must be a table, not {reprlib.repr(values)}.")
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for name in values:
        if name not in names:
            raise unknown(f"{what} setting", name, names)
    return kind(**values)


def merged(defaults: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults with the changes made, also within tables."""
    result = dict(defaults)
    for name, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(name), Mapping)
        result[name] = merged(result[name], value) if both_tables else value
    return result


def parse_setting(change: str) -> dict[str, Any]:
    """KEY=VALUE, as in TOML."""
    key, equals, value = change.partition("=")
    for spelling in (value, value.lower(), f"'{value}'") if equals else ():
        try:
            return tomllib.loads(f"{key} = {spelling}")
        except tomllib.TOMLDecodeError:
            continue  # a bare word is a string
    raise ValueError(f"A setting is written KEY=VALUE, not {change!r}.")
