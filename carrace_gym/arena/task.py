"""The races that a run trains on, and the learning curve that it keeps."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from carrace_gym.agents.fitting import check_readings
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.comparison import settings_on
from carrace_gym.arena.evaluation import MOST_STEPS, evaluate
from carrace_gym.checks import look_up, names, whole_number
from carrace_gym.registration import CIRCUIT_ENV, ENVS
from carrace_gym.sim.game import Game, make_game

SOLO = "solo"  # in a list of opponents: no other car
SELF = "self"  # and: the run's own agents

Point = dict[str, Any]
Report = Callable[[float, Point], object]  # the fraction done, and the curve's last point


@dataclass(frozen=True, kw_only=True)
class Task:
    """The settings that evolution and training share."""

    env: str = "CarRace-v0"
    rules: str = "cec2007"
    opponents: tuple[str, ...] = ()  # names, files, "solo" and "self"; none: the default
    track: str | None = None  # a track's name or file, in place of random waypoints
    circuit: str | tuple[str, ...] | None = None  # names or files; each race draws one
    rangefinders: int | None = None
    noise: Mapping[str, Any] | float | None = None  # by default the env's own
    max_episode_steps: int | None = None
    reaction_delay: int = 0
    key_hold: int = 1
    seed: int = 0
    curve_points: int = 20
    curve_races: int = 100  # for each point and setting

    def __post_init__(self) -> None:
        circuit = self.circuit
        if circuit is None:
            circuit = look_up("env", self.env, ENVS).get("circuit")
        elif self.env not in (Task.env, CIRCUIT_ENV):
            raise ValueError(f"A run on a circuit has the env {CIRCUIT_ENV}, not {self.env}.")
        if circuit is not None:
            listed = circuit if isinstance(circuit, list | tuple) else [circuit]
            plain = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in listed]
            object.__setattr__(self, "circuit", names("circuit", plain))
            object.__setattr__(self, "env", CIRCUIT_ENV)
        opponents = names("opponents", self.opponents) or self.default_opponents()
        object.__setattr__(self, "opponents", opponents)
        self.game.noise_rows(self.env_options()["noise"], 1)
        whole_number("max_episode_steps", self.race_steps, 1, MOST_STEPS)
        whole_number("seed", self.seed, 0, 2**32 - 1)
        whole_number("curve_points", self.curve_points, 1, 10_000)
        whole_number("curve_races", self.curve_races, 1, 1_000_000)

    def default_opponents(self) -> tuple[str, ...]:
        return (ENVS[self.env].get("opponent", SOLO),)

    @functools.cached_property
    def game(self) -> Game:
        return make_game(
            self.circuit,
            self.rangefinders,
            rules=self.rules,
            next_waypoint_visible=ENVS[self.env].get("next_waypoint_visible", True),
            reaction_delay=self.reaction_delay,
            key_hold=self.key_hold,
        )

    @property
    def race_steps(self) -> int:
        return self.game.steps if self.max_episode_steps is None else self.max_episode_steps

    def env_options(self) -> dict[str, Any]:
        """The arguments that `gym.make` and `evaluate` share."""
        game = self.game
        return {
            "rules": self.rules,
            "noise": ENVS[self.env].get("noise") if self.noise is None else self.noise,
            "waypoints": game.waypoints(self.track),
            "next_waypoint_visible": game.next_waypoint_visible,
            "reaction_delay": self.reaction_delay,
            "key_hold": self.key_hold,
            "circuit": game.circuits or None,
            "rangefinders": game.rangefinders or None,
            "max_episode_steps": self.race_steps,
        }

    def fixed_opponents(self) -> dict[str, Agent | None]:
        fixed = (name for name in dict.fromkeys(self.opponents) if name != SELF)
        opponents = {name: None if name == SOLO else load_agent(name) for name in fixed}
        check_readings(opponents.values(), self.game.layout)
        return opponents

    def curve_point(self, agent: Agent, steps: int, seconds: float, threads: int | None) -> Point:
        """Mean scores on evaluation races, which are neither trained on nor used to pick."""
        # A fixed track is what the run trains on, so the curve takes random waypoints.
        options: dict[str, Any] = self.env_options() | {
            "races": self.curve_races,
            "threads": threads,
            "waypoints": None,
        }
        scores = {
            setting: float(evaluate(agent, opponent, **options).scores.mean())
            for setting, opponent in settings_on(self.circuit).items()
        }
        return {"steps": steps, "seconds": round(seconds, 2), **scores}

    def is_curve_point(self, before: float, after: float) -> bool:
        """Whether a point falls due between these two fractions of the run."""
        return int(min(after, 1) * self.curve_points) > int(min(before, 1) * self.curve_points)
