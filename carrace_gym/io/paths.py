"""Telling a built-in name from the path of a user's file."""

import os
from collections.abc import Callable
from pathlib import Path

BUILT_IN = "builtin:"  # before a name, it says that no file is meant


def built_in_name(
    what: str,
    given: object,
    is_built_in: Callable[[str], bool],
    is_users: Callable[[Path], bool] = Path.is_file,
) -> str | None:
    """The built-in name that `given` stands for, or None if it is anything else.

    A bare name that is also a file of the user's in the working directory is refused.
    """
    if not isinstance(given, str):
        return None
    name = given.removeprefix(BUILT_IN)
    if not is_built_in(name):
        return None
    if name == given and is_users(Path(given)):
        raise ValueError(
            f"{given!r} is both a built-in {what} and a path here. Write {as_path(given)} for "
            f"yours, or {BUILT_IN}{given} for the built-in one."
        )
    return name


def as_path(path: str | os.PathLike[str]) -> str:
    """Spell a path so that it cannot be taken for a built-in name."""
    spelled = Path(path)
    return f"./{spelled}" if len(spelled.parts) == 1 and not spelled.suffix else str(spelled)
