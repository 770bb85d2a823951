"""The conditions of races as plain data and in words, and those that an agent was trained under."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.families.networks.rescued import Rescued
from carrace_gym.io import migrations
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.sim.car.physics import USUAL_PHYSICS, checked_physics
from carrace_gym.sim.circuits.ground import Circuits
from carrace_gym.sim.circuits.loading import contracted, expanded
from carrace_gym.sim.config import OPTIONS, RaceConfig, ground_type, plain_option
from carrace_gym.sim.field.ground import Field
from carrace_gym.sim.field.noise import Noise
from carrace_gym.sim.functions.records import stored_function
from carrace_gym.sim.ground import Ground
from carrace_gym.sim.observation.optional import SENSORS
from carrace_gym.sim.presets import DEFAULT_ENV, ENVS
from carrace_gym.validation.checks import look_up
from carrace_gym.validation.settings import SettingsTable

Conditions = dict[str, Any]  # a config's fields, with the waypoints and the circuits by name

SOLO = "solo"  # in a list of opponents: no other car
SELF = "self"  # and: a run's own agents
_HELP = "follower drives while its car is stalled"

# An agent brings these along, or needs them only to learn. The others make its task.
_OF_THE_AGENT = (
    *("rangefinders", *(sensor.option for sensor in SENSORS), "observe"),
    *("actions", "frame_skip", "seat", "reward", "pixels"),
)
_OF_THE_TASK = [name for name in OPTIONS if name not in _OF_THE_AGENT]
ALL_MATCHUPS = (SOLO, *Field.opponents, *Circuits.opponents)


def matchups_on(ground: Ground | type[Ground]) -> dict[str, str | None]:
    """The opponent in each part of a comparison. The open field's are the competition's."""
    return {SOLO: None} | {name: BUILT_IN + name for name in ground.opponents}


def default_opponent(env: str | None) -> str | None:
    name = look_up("env", env or DEFAULT_ENV, ENVS).get("opponent")
    return name and BUILT_IN + name


def conditions_of(config: RaceConfig) -> Conditions:
    circuits = contracted(circuit.name for circuit in config.circuits) or None
    named = {"waypoints": config.track and config.track.name, "circuit": circuits}
    return {k: named[k] if k in named else plain_option(getattr(config, k)) for k in OPTIONS}


def in_words(conditions: Conditions) -> str:
    """The ground and the length, and whatever else is not the default."""
    usual = conditions_of(RaceConfig())
    always = ("circuit" if conditions["circuit"] else "rules", "max_episode_steps")
    named = [
        name
        for name in OPTIONS
        if name in always or conditions.get(name, usual[name]) != usual[name]
    ]
    return ", ".join(_phrase(name, conditions[name]) for name in named)


def _phrase(name: str, value: Any) -> str:
    words = name.removeprefix("num_").replace("_", " ")
    match name:
        case "circuit" if value:
            listed = ", ".join(value) if len(value) <= 5 else f"{len(expanded(value))} circuits"
            return f"on {listed}"
        case "noise" if isinstance(value, Mapping):
            return f"noise {_changes(value, vars(Noise()))}"
        case "noise" if isinstance(value, list):
            return "its own noise in each race"
        case "physics":
            return f"physics {_changes(value, USUAL_PHYSICS)}" if value else "the usual physics"
        case "next_waypoint_visible":
            return "next waypoint visible" if value else "next waypoint hidden"
        case "max_episode_steps":
            return f"{value:,} steps"
        case "reward" | "observe" | "end_when" if value:
            return f"{words} {stored_function(value, name)}"
        case "pixels" if value:
            return f"{'grey ' if value['grey'] else ''}frames of {value['size']} pixels"
        case "obstacles" if np.ndim(value) == 2:
            return f"obstacles at {len(value)} given places"
        case "obstacles":
            return f"{' to '.join(map(str, np.atleast_1d(value))) if value else 'no'} obstacles"
        case "scattered_starts" if value:
            return f"scattered starts in {100 * value:.3g}% of races"
        case "scattered_starts":
            return "starts on the grid"
        case "rangefinders" | "road_points" | "nearest_cars" | "num_cars" | "laps" | "actions" if (
            value
        ):
            return f"{value} {words.removesuffix('s') if value == 1 else words}"
    return f"no {name}" if value is None else f"{words} {value}"


def _changes(table: SettingsTable, usual: SettingsTable) -> str:
    return " ".join(f"{k}={each}".replace(" ", "") for k, each in table.items() if each != usual[k])


def conditions_of_run(settings: SettingsTable) -> Conditions:
    """The conditions of a run, from its settings, without opening the files that they name."""
    given = look_up("env", settings.get("env", DEFAULT_ENV), ENVS) | {
        name: value for name, value in migrations.renamed(settings).items() if value is not None
    }
    circuit = given.get("circuit")
    ground = ground_type(circuit)
    usual = conditions_of(RaceConfig(max_episode_steps=ground.steps))
    found: Conditions = {name: given.get(name, usual[name]) for name in _OF_THE_TASK}
    listed = [circuit] if isinstance(circuit, str) else circuit or []
    # One that was given as numbers is stored whole, and has no name.
    found["circuit"] = [each if isinstance(each, str) else "circuit" for each in listed] or None
    if isinstance(found["waypoints"], list):
        found["waypoints"] = f"of {len(found['waypoints'])} waypoints"
    if "max_episode_steps" in given:  # in frames, as the default is
        found["max_episode_steps"] *= given.get("frame_skip", 1)
    found["physics"] = plain_option(checked_physics(found["physics"]))
    if found["laps"] and "max_episode_steps" not in given:
        del found["max_episode_steps"]  # it goes by the length of the circuits
    return found | {"noise": plain_option(ground.checked_noise(found["noise"]))}


def trained_otherwise(agent: object, conditions: Conditions, opponents: list[str]) -> str | None:
    """What was different in its training. None if nothing was, or if that is not known.

    `opponents` are the names of those that it meets now, with "solo" for none.
    """
    settings = getattr(agent, "made", {}).get("settings")
    if not isinstance(settings, Mapping) or "rules" not in settings:
        return None
    try:
        trained = conditions_of_run(settings)
        skip, trained_skip = conditions["frame_skip"], settings.get("frame_skip") or 1
        frames = conditions["max_episode_steps"] * skip
        if abs(trained.get("max_episode_steps", frames) - frames) < max(skip, trained_skip):
            trained.pop("max_episode_steps", None)
        phrases = [
            _phrase(name, own)
            for name, own in trained.items()
            if name == "max_episode_steps" or not _covers(name, own, conditions[name])
        ]
        if skip not in (1, trained_skip):
            phrases.append(_phrase("frame_skip", trained_skip))
        met = settings.get("opponents")
        if met and not _covers("opponents", met, opponents):
            phrases.append(f"opponents {' '.join(dict.fromkeys(met))}")
    except (ValueError, TypeError, AttributeError):  # `made` is free-form, and only a label
        return reprlib.repr(dict(settings))
    return ", ".join(phrases) or None


def is_helped(agent: object) -> bool:
    return isinstance(getattr(agent, "family", None), Rescued)


def _covers(name: str, trained: Any, raced: Any) -> bool:
    def bare(names: str | list[str]) -> set[str]:
        listed = [names] if isinstance(names, str) else names
        return {Path(each.removeprefix(BUILT_IN)).stem for each in expanded(listed)}

    if name in ("circuit", "waypoints", "opponents") and None not in (trained, raced):
        return bare(raced) <= bare(trained)
    return bool(trained == raced)


@dataclass(frozen=True)
class Provenance:
    """What a table has to say of its races, so that it can be judged and made again."""

    races: int
    seed: int
    conditions: Conditions
    trained_otherwise: Mapping[str, str]  # by agent: what was different in its training
    assumed: Mapping[str, str]  # by agent: what nothing could tell
    helped: Mapping[str, str]  # by agent: when a script drives for it

    @classmethod
    def of(
        cls,
        config: RaceConfig,
        races: int,
        seed: int,
        agents: Mapping[str, object],
        opponents: Iterable[str] = (),
        rivals: Mapping[str, object] | None = None,
    ) -> "Provenance":
        """The `agents` meet the `opponents`. Of any `rivals`, the training is noted too."""
        conditions = conditions_of(config)
        differing, assumed, helped = {}, {}, {}
        for group, met in ((rivals or {}, []), (agents, list(opponents))):
            for name, agent in group.items():
                if how := trained_otherwise(agent, conditions, met):
                    differing[name] = how
                if assumption := getattr(agent, "made", {}).get("assumed"):
                    assumed[name] = str(assumption)
                if is_helped(agent):
                    helped[name] = _HELP
        return cls(int(races), int(seed), conditions, differing, assumed, helped)

    def __str__(self) -> str:
        pool = self.conditions["circuit"] or [""]
        pooling = " Intervals are by circuit." if len(expanded(pool)) > 1 else ""
        return self.without_pooling() + pooling

    def without_pooling(self) -> str:
        """The same words, for a table whose scores are each of one circuit."""
        races = f"{self.races:,} races a score, seed {self.seed}, {in_words(self.conditions)}."
        return races + self.training_note()

    def training_note(self) -> str:
        """What is to be said of the agents' training, after a space; or nothing."""
        notes = {
            "Trained under other conditions": self.trained_otherwise,
            "Assumed": self.assumed,
            "Helped by a script": self.helped,
        }
        return "".join(
            f" {lead}: {'; '.join(f'{name} ({how})' for name, how in note.items())}."
            for lead, note in notes.items()
            if note
        )
