"""Recipes: the settings of runs, as TOML. The package and each paper have a folder `recipes/`."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from carrace_gym.io.paths import built_in_name
from carrace_gym.runtime.plugins import loaded_plugins
from carrace_gym.validation.settings import merged

_PACKAGE = Path(__file__).parents[1]
_FOLDERS = [_PACKAGE / "recipes", *_PACKAGE.glob("papers/*/recipes")]
RECIPES = {file.stem: file for folder in _FOLDERS for file in folder.glob("*.toml")}
_VARIANTS = {file.stem: file for folder in _FOLDERS for file in folder.glob("variants/*.toml")}
_NAMES_A_SCRIPT = re.compile(r"(.*\.py)(:|$)", re.IGNORECASE | re.DOTALL)
_LARGEST_RECIPE = 2**20  # bytes


def read_recipe(recipe: str | Path) -> dict[str, Any]:
    """The settings in a TOML file, or in the built-in recipe of that name."""
    name = built_in_name("recipe", recipe, RECIPES.__contains__)
    path = RECIPES[name] if name else Path(recipe)
    if path.stat().st_size > _LARGEST_RECIPE:
        raise ValueError(f"{path} is too large for settings (over 1 MiB).")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        scripts = list(_python_files(settings))
    except ValueError as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}") from None
    except RecursionError:
        raise ValueError(f"{path} has brackets or tables that are nested too deeply.") from None
    if not settings:
        raise ValueError(f"{path} has no settings.")
    check_runs_no_code(scripts, path)
    return settings


def check_runs_no_code(settings: object, path: Path) -> None:
    named = {plugin.path for plugin in loaded_plugins()}
    for file in _python_files(settings):
        if Path(file).expanduser().resolve() not in named:
            raise ValueError(
                f"{path} names the Python file {file}, and a settings file never runs code. If you "
                f"trust it, name it yourself too: --plugin {file}"
            )


def _python_files(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _python_files(each)
    elif isinstance(value, str) and (match := _NAMES_A_SCRIPT.match(value)):
        yield match[1]


def read_variants(name: str) -> dict[str, dict[str, Any]]:
    """The variants in one of `recipes/variants`, each with the settings that they all share."""
    settings = read_recipe(_VARIANTS[name])
    return {
        label: merged(settings.get("shared", {}), own) for label, own in settings["variant"].items()
    }
