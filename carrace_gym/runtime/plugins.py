"""Running the Python files that the user names, and the plugins that they have installed."""

import functools
import hashlib
import importlib.metadata
import os
import pkgutil
import re
import sys
import traceback
import types
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import cloudpickle

from carrace_gym.validation.checks import Entry, unknown

ENTRY_POINTS = "carrace_gym.plugins"
SCRIPT_SPELLING = re.compile(r"(.*\.py)(?::(\w+))?", re.IGNORECASE | re.DOTALL)  # FILE or FILE:NAME


class UserCodeError(ValueError):
    """A user's file has raised, exited or given nonsense."""


@dataclass(frozen=True)
class Script:
    """A Python file that has been run."""

    path: Path
    module: types.ModuleType
    helpers: tuple[Path, ...]  # the files in its folder that it imported
    contents: tuple[bytes, ...]  # of itself and of those, when it ran

    @property
    def has_changed(self) -> bool:
        files = zip((self.path, *self.helpers), self.contents, strict=True)
        return any(file.is_file() and file.read_bytes() != content for file, content in files)


_PLUGINS: dict[Path, Script] = {}
_PLUGINS_HELPERS: dict[str, types.ModuleType] = {}  # those that were left in `sys.modules`


def failure(error: BaseException, file: Path) -> str:
    """What went wrong, and the last line of the user's file that was reached."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(file)]
    where = f" (line {lines[-1]})" if lines else ""
    if isinstance(error, SystemExit):
        return f"it called exit({error.code!r}){where}"
    said = str(error).strip()[:500].encode(errors="backslashreplace").decode()  # so it can print
    return f"{type(error).__name__}: {said}".rstrip(": ") + where


def run_script(given: str | os.PathLike[str], share_helpers: bool = False) -> Script:
    """Run a file as a new module, which can import the modules beside it.

    It never gets another script's: two students can each have a utils.py. Unless it may
    `share_helpers`, its own are then forgotten.
    """
    path = Path(given).expanduser().resolve()
    if not path.is_file():
        raise FileNotFoundError(f"There is no Python file {given}.")
    module = types.ModuleType(f"carrace_script_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    cloudpickle.register_pickle_by_value(module)  # no other process could import it by name
    others = {
        k: sys.modules.pop(k) for k, own in _PLUGINS_HELPERS.items() if sys.modules.get(k) is own
    }
    known, source = set(sys.modules), path.read_bytes()
    # Python's own cache takes an edit for no change, if it keeps the length within a second.
    wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(path.parent))
    try:
        exec(code := compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UserCodeError(f"{given}: {failure(error, path)}") from error
    finally:
        sys.path.remove(str(path.parent))
        helpers = _modules_beside(path, sys.modules.keys() - known)
        sys.dont_write_bytecode = wrote_no_bytecode
        for name in helpers:
            if share_helpers:
                _PLUGINS_HELPERS[name] = sys.modules[name]
                cloudpickle.register_pickle_by_value(sys.modules[name])
            else:
                del sys.modules[name]
        for name, other in others.items():
            sys.modules.setdefault(name, other)
    helpers |= _modules_beside(path, known.intersection(code.co_names))  # the program had these
    files = tuple(sorted(helpers.values()))
    return Script(path, module, files, (source, *(file.read_bytes() for file in files)))


def _modules_beside(script: Path, names: Iterable[str]) -> dict[str, Path]:
    """The files of those of these modules that were imported from the script's folder."""
    files = {}
    for name in names:
        # Not by its attribute, which would make a lazy module load.
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        top = script.parent / name.partition(".")[0]
        if not file or top.name == "carrace_gym":
            continue
        if Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top):
            files[name] = Path(file)
    return files


def load_plugin(path: str | os.PathLike[str]) -> types.ModuleType:
    """Run a Python file that has functions, families, optimisers or learners, as `--plugin` does.

    Args:
        path: The file. It runs again only after an edit, and sweeps take it along to their runs.

    Returns:
        The file as a module.
    """
    resolved = Path(path).expanduser().resolve()
    if resolved.suffix.lower() != ".py":
        raise ValueError(f"A plugin is a .py file, not {path}.")
    if resolved not in _PLUGINS or _PLUGINS[resolved].has_changed:
        _PLUGINS[resolved] = run_script(path, share_helpers=True)
    return _PLUGINS[resolved].module


def loaded_plugins() -> list[Script]:
    return list(_PLUGINS.values())


@functools.cache
def load_installed_plugins() -> None:
    """An entry point is a module to import, or a function to call."""
    for point in importlib.metadata.entry_points(group=ENTRY_POINTS):
        try:
            plugin = point.load()
            if callable(plugin):
                plugin()
        except Exception as error:
            raise UserCodeError(f"The installed plugin {point.name} failed: {error!r}") from error


def find(what: str, name: object, table: Mapping[str, Entry | str]) -> Entry:
    """Look a name up in a table that plugins can add to.

    An entry may be a string, "module:name", which is imported only now.
    """
    if isinstance(name, str) and name not in table:
        load_installed_plugins()
    if not isinstance(name, str) or name not in table:
        advice = f" If it is a {what} of your own, name its file with --plugin or load_plugin."
        raise ValueError(f"{unknown(what, name, table)}{advice}")
    entry = table[name]
    return cast(Entry, pkgutil.resolve_name(entry)) if isinstance(entry, str) else entry


def register(what: str, kind: type, table: dict[str, Any]) -> None:
    """Add a user's class under its `name`. Only a new version of the same class replaces one."""
    name = getattr(kind, "name", None)
    if not isinstance(name, str) or not name:
        raise ValueError(f'{kind.__name__} needs a name, such as: name = "mine".')
    if name in table and find(what, name, table).__module__ != kind.__module__:
        raise ValueError(f"Another {what} is called {name!r} already.")
    table[name] = kind
