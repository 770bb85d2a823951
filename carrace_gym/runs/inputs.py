"""The files that a run's settings name. A run keeps copies, so that it never depends on them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from carrace_gym.agents.loading import built_in_agent_name, is_agent_name
from carrace_gym.agents.python.scripts import ScriptAgent, script_agent
from carrace_gym.io import migrations
from carrace_gym.io.formats import LARGEST_FILE
from carrace_gym.io.paths import BUILT_IN, built_in_name
from carrace_gym.reports.conditions import SELF, SOLO
from carrace_gym.runtime.plugins import Script, loaded_plugins, run_script
from carrace_gym.sim.circuits.loading import is_built_in, split_sizes
from carrace_gym.sim.functions.behaviour import found
from carrace_gym.sim.functions.records import ROLES, as_function, stored_function
from carrace_gym.sim.tracks import TRACKS
from carrace_gym.validation.settings import SettingsTable

INPUTS = "inputs"  # the folder of copies, within a run's

# The settings that may name a file, each with the files that matter if it names a run's folder.
FILE_SETTINGS = {
    "opponents": ("agent.json",),
    "waypoints": (),
    "circuit": (),
    "start_from": ("run.json", "checkpoint.pt", "checkpoint.npz", "agent.json"),
}
_OF_AGENTS = ("opponents", "start_from")


@dataclass
class Inputs:
    """Copies of files. Each lies in a folder that is named by a digest of its contents."""

    places: dict[str, str] = field(default_factory=dict)  # of each copy, by the setting's spelling
    files: dict[str, bytes] = field(default_factory=dict)

    def add(self, path: Path, within: Sequence[str] = ()) -> str:
        """Copy a file, or the files `within` a folder. Returns the copy's place."""
        if path.is_dir() and within:
            return self._add(path, [path / name for name in within if (path / name).exists()])
        return f"{self._add(path.parent, [path])}/{path.name}"

    def add_script(self, script: Script) -> str:
        """Copy a Python file with the modules that it imports from beside it."""
        return f"{self._add(script.path.parent, [script.path, *script.helpers])}/{script.path.name}"

    def _add(self, root: Path, parts: Sequence[Path]) -> str:
        for part in parts:
            if part.stat().st_size > LARGEST_FILE:
                raise ValueError(f"{part} is larger than {LARGEST_FILE >> 20} MiB.")
        contents = [part.read_bytes() for part in parts]
        folder = hashlib.sha256(b"".join(contents)).hexdigest()[:10]
        for part, content in zip(parts, contents, strict=True):
            self.files[f"{folder}/{part.relative_to(root).as_posix()}"] = content
        return folder


def with_each_name(settings: SettingsTable, change: Callable[[str, str], str]) -> dict[str, Any]:
    """The settings, with `change(setting, value)` in place of each value that may name a file."""

    def changed(setting: str, value: object) -> object:
        if isinstance(value, list | tuple):
            return [changed(setting, each) for each in value]
        if not isinstance(value, str) or (setting == "opponents" and value in (SOLO, SELF)):
            return value
        name, sizes = split_sizes(value) if setting == "circuit" else (value, "")
        return change(setting, name) + sizes

    return {k: changed(k, value) if k in FILE_SETTINGS else value for k, value in settings.items()}


def _is_built_in(setting: str, value: str) -> bool:
    if setting in _OF_AGENTS:
        return is_agent_name(value)
    if setting == "waypoints":
        return value in TRACKS
    return setting == "circuit" and is_built_in(value)


def gather(settings: SettingsTable) -> Inputs:
    """Read the files that the settings name. Their Python files are run, to find their imports."""
    inputs = Inputs()

    def add(setting: str, value: str) -> str:
        if setting in _OF_AGENTS:
            named = built_in_agent_name(value)
        else:
            named = built_in_name(setting, value, lambda name: _is_built_in(setting, name))
        if named:
            return value
        if source := script_agent(value):
            path = Path(source.file).expanduser().resolve()
            plugins = (plugin for plugin in loaded_plugins() if plugin.path == path)
            place = inputs.add_script(next(plugins, None) or run_script(source.file))
            inputs.places[value] = str(ScriptAgent(place, source.name))
        elif (path := Path(value).expanduser()).exists():  # if not, its user will say so
            inputs.places[value] = inputs.add(path, FILE_SETTINGS[setting])
        return value

    with_each_name(settings, add)
    for role in ROLES:
        function = as_function(settings.get(role), role)
        if not (function and function.is_users):
            continue
        module = getattr(function.code or found(function, role).code, "__module__", None)
        for plugin in loaded_plugins():
            if plugin.module.__name__ == module:
                inputs.places[f"{role}={function.name}"] = inputs.add_script(plugin)
    return inputs


def located(settings: SettingsTable, places: object, run: Path | None) -> dict[str, Any]:
    """Stored settings, with each name leading to what the run began with.

    The settings are data, so a Python file that they name must be one that the user has named too.
    """
    if not isinstance(settings, Mapping) or not isinstance(places, Mapping):
        raise ValueError("A run's settings and inputs must each be a table.")

    def locate(setting: str, value: str) -> str:
        if value not in places and _is_built_in(setting, value):
            return BUILT_IN + value
        place = str(places.get(value, value))
        kept = Path(run, INPUTS, place) if run and value in places else None
        if source := script_agent(value) or script_agent(place):
            return _named_by_the_user(source, script_agent(kept))
        if kept and kept.exists():
            return str(kept.absolute())
        is_needed = value in places and setting != "start_from"
        if is_needed and gather({setting: value}).places.get(value) != place:
            raise ValueError(f"The run was made with {value}, which has changed or is not here.")
        return value

    settings = migrations.run_settings(settings)
    functions = {role: stored_function(settings.get(role), role) for role in ROLES}
    return with_each_name(settings, locate) | {k: each for k, each in functions.items() if each}


def _named_by_the_user(source: ScriptAgent, kept: ScriptAgent | None) -> str:
    original = kept and Path(kept.file).is_file() and Path(kept.file).read_bytes()
    for plugin in loaded_plugins():
        same_name = plugin.path.name == Path(source.file).name
        if plugin.path.read_bytes() == original or (same_name and not original):
            return str(ScriptAgent(str(plugin.path), source.name))
    copy = f" If it has changed since, name the run's copy, {kept.file}." if kept else ""
    raise ValueError(
        f"The run names the Python file {source.file}, and a stored run never runs code. If you "
        f"trust it, name it yourself with --plugin or load_plugin.{copy}"
    )
