"""The options that verbs share. Those of a race are made from `RaceConfig`'s fields."""

import dataclasses
import os
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from carrace_gym.reports.conditions import default_opponent
from carrace_gym.runs.settings import RACE_DEFAULTS
from carrace_gym.runtime.plugins import loaded_plugins
from carrace_gym.sim.config import OPTIONS, RaceConfig, race_config
from carrace_gym.sim.functions.records import ROLES
from carrace_gym.sim.presets import CIRCUIT_ENV, DEFAULT_ENV
from carrace_gym.validation.settings import SettingsTable

AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON in place of tables.")]
Threads = Annotated[
    int | None, Parameter(help="By default one for each core. Results do not depend on it.")
]
RaceSeed = Annotated[int, Parameter(help="The seed of the races. No agent ever trains on them.")]
Overwrite = Annotated[bool, Parameter(help="Replace the files that it writes, if they exist.")]
Plot = Annotated[Path | None, Parameter(help="Draw it to a .png, .svg or .pdf file.")]
Scheduler = Annotated[
    str | None,
    Parameter(help="Make the runs on the Dask cluster at this address, such as tls://HOST:8786."),
]
Words = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


# The options that are written as a table, each with an example.
_TABLES = {
    "noise": "angle_std=0.3,speed_std=0.1, or on a circuit 0.05",
    "pixels": "64, or size=84,grey=true",
    "physics": "mass=12,grip=[1,3]",
    "obstacles": "6, or [0,6] for a range, or [[120,40],[300,85]] for places",
    "scattered_starts": "true, or a share of the races such as 0.1",
}


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _flag(name: str) -> object:
    """A number or a switch is taken as it is, and anything else as text. None is: not given."""
    if OPTIONS.get(name) is bool:
        return Annotated[bool | None, Parameter(negative=_option(f"no_{name}"))]
    return OPTIONS[name] | None if OPTIONS.get(name) in (int, float, int | None) else str | None


_Flags: Any = dataclasses.make_dataclass(
    "_Flags",
    [(name, _flag(name), None) for name in ("env", *OPTIONS)],
    namespace={"__doc__": RaceConfig.__doc__},  # from which --help describes them
    kw_only=True,
)


@Parameter(name="*", group="Race options")
@dataclass(kw_only=True)
class RaceFlags(_Flags):  # type: ignore[misc]
    """The options of a race. The command line spells those below otherwise than Python does.

    Args:
        env: The env id whose defaults to use. Default: CarRace-v0.
        waypoints: track-1 to track-5, or a CSV file with columns x and y, in place of random ones.
        noise: Sensor noise, such as angle_std=0.3,speed_std=0.1. On a circuit, one standard
            deviation.
        pixels: Give your own Python agents image observations, such as 64 or size=84,grey=true.
        physics: Such as mass=12,grip=[1,3], where a pair is a range that each race draws from. The
            others are drag, engine, brakes and turning_radius.
        obstacles: On a circuit, how many parked cars stand on the road, up to 32. [0,6] is a range
            of counts, and [[120,40],[300,85]] a list of places in pixels.
        scattered_starts: On a circuit, true to begin anywhere and facing any way; or the share of
            races that do.
    """

    circuit: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None

    def settings(self) -> dict[str, Any]:
        """The options that were given."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        for name in given.keys() & _TABLES.keys():
            given[name] = _parsed_table(name, given[name])
        if given.get("seat", "").isdecimal():
            given["seat"] = int(given["seat"])
        return given

    def config(self) -> RaceConfig:
        return race_config(**self.settings())

    def opponent(self, given: str | None = None) -> str | None:
        """The one given, or else the env's own."""
        return given or default_opponent(self.env)

    def refuse(self, reason: str) -> None:
        """Call this where the options would have no effect."""
        if given := list(self.settings()):
            raise ValueError(f"{_option(given[0])} does not apply: {reason}")


NO_FLAGS = RaceFlags()


def _parsed_table(name: str, text: str) -> object:
    try:
        return tomllib.loads(f"value = {{{text}}}" if "=" in text else f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        raise ValueError(f"{_option(name)} is written {_TABLES[name]}; not {text!r}.") from None


def _spelled(value: object) -> str:
    if not isinstance(value, Mapping):
        return str(value)
    return (
        ",".join(f"{k}={str(each).lower()}" for k, each in value.items()).replace(" ", "") or "{}"
    )


def command_line(*words: object, settings: SettingsTable | None = None) -> str:
    """A command to suggest, with the options that repeat a run's races, and with the plugins."""
    line = ["carrace", *map(str, words)]
    for name in (field.name for field in dataclasses.fields(RaceFlags)):
        value = (settings or {}).get(name)
        if name in ROLES or value in (None, RACE_DEFAULTS.get(name), DEFAULT_ENV, CIRCUIT_ENV):
            continue
        if isinstance(value, bool):
            line.append(_option(name if value else f"no_{name}"))
        elif name == "circuit":
            line += [_option(name), *(each if isinstance(each, str) else "FILE" for each in value)]
        else:
            line += [_option(name), _spelled(value)]
    for plugin in loaded_plugins():
        line += ["--plugin", os.path.relpath(plugin.path)]
    return shlex.join(line)
