"""The conditions of races as plain data and in words, and those that an agent was trained under."""

import dataclasses
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carrace_gym.envs.registration import CIRCUIT_ENV, DEFAULT_ENV, ENVS
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.sim.circuits.loading import contracted, expanded
from carrace_gym.sim.config import OPTIONS, RaceConfig
from carrace_gym.sim.field.noise import Noise
from carrace_gym.sim.rules import CIRCUIT_STEPS, RACE_STEPS
from carrace_gym.validation.checks import look_up, unknown

Conditions = dict[str, Any]  # a config's fields, with the track and the circuits by name

SOLO = "solo"  # in a list of opponents: no other car
SELF = "self"  # and: a run's own agents

# The settings of a comparison, each with its opponent. The open field's are the competition's.
SETTINGS = {SOLO: None, "sensible": f"{BUILT_IN}sensible", "combined": f"{BUILT_IN}combined"}
CIRCUIT_SETTINGS = {SOLO: None, "follower": f"{BUILT_IN}follower"}
ALL_SETTINGS = SETTINGS | CIRCUIT_SETTINGS

# What makes an agent's training another task. The seat and the rangefinders do not.
_OF_THE_TASK = (
    *("circuit", "rules", "track", "noise", "next_waypoint_visible"),
    *("reaction_delay", "key_hold", "max_episode_steps"),
)


def settings_on(circuit: object) -> dict[str, str | None]:
    return SETTINGS if circuit is None else CIRCUIT_SETTINGS


def race_config(env: str = DEFAULT_ENV, **options: Any) -> RaceConfig:
    """An env id's conditions, changed by those of the options that are not None."""
    for name in options.keys() - set(OPTIONS):
        raise TypeError(str(unknown("race option", name, ["env", *OPTIONS])))
    own = {name: value for name, value in look_up("env", env, ENVS).items() if name in OPTIONS}
    return RaceConfig(**own | {k: value for k, value in options.items() if value is not None})


def default_opponent(env: str) -> str | None:
    name = look_up("env", env, ENVS).get("opponent")
    return name and BUILT_IN + name


def conditions_of(config: RaceConfig) -> Conditions:
    fields = config.options()
    del fields["waypoints"]
    circuits = contracted(circuit.name for circuit in config.circuits) or None
    return fields | {"track": config.track and config.track.name, "circuit": circuits}


def env_id(conditions: Conditions, asked: str = DEFAULT_ENV) -> str:
    """The id that gives these races."""
    return CIRCUIT_ENV if conditions["circuit"] else asked


def in_words(conditions: Conditions) -> str:
    """The ground and the length, and whatever else is not the default."""
    usual = conditions_of(RaceConfig())
    always = ("circuit" if conditions["circuit"] else "rules", "max_episode_steps")
    named = [
        name
        for name in (*_OF_THE_TASK, "rangefinders", "seat")
        if name in always or conditions.get(name, usual[name]) != usual[name]
    ]
    return ", ".join(_phrase(name, conditions[name]) for name in named)


def _phrase(name: str, value: Any) -> str:
    if name == "circuit" and value:
        return (
            f"on {', '.join(value)}" if len(value) <= 5 else f"on {len(expanded(value))} circuits"
        )
    if name == "noise" and isinstance(value, Mapping):
        usual = vars(Noise())
        return "noise " + " ".join(f"{k}={v}" for k, v in value.items() if v != usual[k])
    if name == "noise" and isinstance(value, list):
        return "its own noise in each race"
    if name == "next_waypoint_visible":
        return f"next waypoint {'visible' if value else 'hidden'}"
    if name == "max_episode_steps":
        return f"{value:,} steps"
    if name == "rangefinders":
        return f"{value} rangefinders"
    return f"no {name}" if value is None else f"{name.replace('_', ' ')} {value}"


def conditions_of_run(settings: Mapping[str, Any]) -> Conditions:
    """From a run's settings, without opening the files that they name."""
    given = look_up("env", settings.get("env", DEFAULT_ENV), ENVS) | {
        name: value for name, value in settings.items() if value is not None
    }
    usual, circuit = conditions_of(RaceConfig()), given.get("circuit")
    circuits = [circuit] if isinstance(circuit, str) else circuit
    game = RaceConfig(circuit=circuits and f"{BUILT_IN}oval").game
    usual["max_episode_steps"] = CIRCUIT_STEPS if circuits else RACE_STEPS
    found = {name: given.get(name, usual[name]) for name in _OF_THE_TASK}
    return found | {"circuit": circuits, "noise": game.plain_noise(found["noise"])}


def trained_otherwise(
    agent: object, conditions: Conditions, opponents: Iterable[str] = ()
) -> str | None:
    """What was different in its training. None if nothing was, or if that is not known.

    `opponents` are the names of those that it meets now, with "solo" for none.
    """
    settings = getattr(agent, "made", {}).get("settings")
    if not isinstance(settings, Mapping) or "rules" not in settings:
        return None
    try:
        trained, met = conditions_of_run(settings), settings.get("opponents")
        phrases = [
            _phrase(name, trained[name])
            for name in _OF_THE_TASK
            if not _covers(name, trained[name], conditions[name])
        ]
        if met and not _covers("opponents", met, list(opponents)):
            phrases.append(f"opponents {' '.join(dict.fromkeys(met))}")
    except (ValueError, TypeError, AttributeError):  # `made` is free-form, and only a label
        return reprlib.repr(dict(settings))
    return ", ".join(phrases) or None


def _covers(name: str, trained: Any, raced: Any) -> bool:
    def bare(names: Any) -> set[str]:
        listed = [names] if isinstance(names, str) else names
        return {Path(each.removeprefix(BUILT_IN)).stem for each in expanded(listed)}

    if name in ("circuit", "track", "opponents") and None not in (trained, raced):
        return bare(raced) <= bare(trained)
    return bool(trained == raced)


@dataclass(frozen=True)
class Provenance:
    """What a table has to say of its races, so that it can be judged and made again."""

    races: int
    seed: int
    conditions: Conditions
    trained_otherwise: Mapping[str, str]  # by agent: what was different in its training

    @classmethod
    def of(
        cls,
        config: RaceConfig,
        races: int,
        seed: int,
        agents: Mapping[str, object],
        opponents: Iterable[str] = (),
    ) -> "Provenance":
        return cls(int(races), int(seed), conditions_of(config), {}).with_agents(agents, opponents)

    def with_agents(
        self, agents: Mapping[str, object], opponents: Iterable[str] = ()
    ) -> "Provenance":
        met = list(opponents)
        found = {k: trained_otherwise(each, self.conditions, met) for k, each in agents.items()}
        differing = {name: how for name, how in found.items() if how}
        return dataclasses.replace(self, trained_otherwise=differing | {**self.trained_otherwise})

    def __str__(self) -> str:
        pool = self.conditions["circuit"] or [""]
        return self.without_pooling() + " Intervals are by circuit." * (len(expanded(pool)) > 1)

    def without_pooling(self) -> str:
        """For a table whose figures are each of one circuit."""
        races = f"{self.races:,} races a figure, seed {self.seed}, {in_words(self.conditions)}."
        return races + self.training_note()

    def training_note(self) -> str:
        """It is empty, or begins with a space."""
        listed = "; ".join(f"{name} ({how})" for name, how in self.trained_otherwise.items())
        return f" Trained under other conditions: {listed}." if listed else ""
