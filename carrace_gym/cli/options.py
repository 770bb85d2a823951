"""The env's options, which every verb that races takes."""

import dataclasses
import os
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from carrace_gym.envs.registration import CIRCUIT_ENV, DEFAULT_ENV
from carrace_gym.reports.conditions import race_config
from carrace_gym.runtime.plugins import loaded_plugins
from carrace_gym.sim.config import RaceConfig

_DEFAULTS = {"env": DEFAULT_ENV, "rules": "cec2007", "reaction_delay": 0, "key_hold": 1}


@Parameter(name="*", group="Race options")
@dataclass(kw_only=True)
class RaceOptions:
    """
    Parameters
    ----------
    env
        The env id whose opponent, noise and view are the defaults. Default: CarRace-v0.
    rules
        cec2007 (the default) or ring.
    track
        track-1 to track-5, or a CSV file with columns x and y, in place of random waypoints.
    circuit
        Race on a circuit, or draw from several: names, CSV files, generated-7 or generated-0..99.
    rangefinders
        5 or 19, on a circuit. By default what the agents need.
    noise
        Fields of Noise, such as angle_std=0.3,speed_std=0.1. On a circuit, one deviation.
    next_waypoint_visible
        Whether the waypoint after the current one is in sight. By default the env's own.
    reaction_delay
        The steps before an action takes effect, up to 20.
    key_hold
        The fewest steps for which the pedals, or the wheel, stay as they are.
    seat
        The agent's starting place.
    max_episode_steps
        The length of a race. By default 1000, or 700 on a circuit.
    """

    env: str | None = None
    rules: str | None = None
    track: str | None = None
    circuit: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None
    rangefinders: int | None = None
    noise: str | None = None
    next_waypoint_visible: Annotated[bool | None, Parameter(negative="--hide-next-waypoint")] = None
    reaction_delay: int | None = None
    key_hold: int | None = None
    seat: Literal["0", "1", "random"] | None = None
    max_episode_steps: int | None = None

    def settings(self) -> dict[str, Any]:
        """Those that were given, as a run's settings name them."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.noise is not None:
            given["noise"] = _parsed_noise(self.noise)
        if self.seat in ("0", "1"):
            given["seat"] = int(self.seat)
        return given

    def arguments(self) -> dict[str, Any]:
        """Those that were given, as `evaluate` names them."""
        return {"waypoints" if k == "track" else k: v for k, v in self.settings().items()}

    def config(self) -> RaceConfig:
        return race_config(**self.arguments())

    def refuse(self, reason: str) -> None:
        """Call this where the options would have no effect."""
        for name in self.settings():
            raise ValueError(f"--{name.replace('_', '-')} does not apply: {reason}")


NO_OPTIONS = RaceOptions()


def _parsed_noise(text: str) -> Any:
    try:
        return tomllib.loads(f"noise = {{{text}}}" if "=" in text else f"noise = {text}")["noise"]
    except tomllib.TOMLDecodeError:
        raise ValueError(
            f"--noise is written angle_std=0.3,speed_std=0.1, or on a circuit 0.05; not {text!r}."
        ) from None


def _spelled_noise(noise: Any) -> str:
    if not isinstance(noise, Mapping):
        return str(noise)
    return ",".join(f"{name}={str(value).lower()}" for name, value in noise.items()) or "{}"


def command_line(*words: object, settings: Mapping[str, Any] | None = None) -> str:
    """A command to suggest, with the options that repeat a run's races, and with the plugins."""
    line = ["carrace", *map(str, words)]
    for name in (field.name for field in dataclasses.fields(RaceOptions)):
        value, option = (settings or {}).get(name), f"--{name.replace('_', '-')}"
        if value is None or value in (_DEFAULTS.get(name), CIRCUIT_ENV):
            continue
        if name == "next_waypoint_visible":
            line.append(option if value else "--hide-next-waypoint")
        elif name == "circuit":
            line += [option, *value]
        else:
            line += [option, _spelled_noise(value) if name == "noise" else str(value)]
    for plugin in loaded_plugins():
        line += ["--plugin", os.path.relpath(plugin.path)]
    return shlex.join(line)
