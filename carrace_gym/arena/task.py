"""The races that a run trains on, and the learning curve that it keeps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.comparison import SETTINGS
from carrace_gym.arena.evaluation import evaluate
from carrace_gym.checks import look_up, names, whole_number
from carrace_gym.registration import ENVS
from carrace_gym.sim.batch import Game
from carrace_gym.sim.noise import Noise, as_noise
from carrace_gym.sim.placement import checked_waypoints
from carrace_gym.sim.waypoints import Tracks

SOLO = "solo"  # in a list of opponents: no other car
SELF = "self"  # and: the run's own agents

Point = dict[str, Any]
Report = Callable[[float, Point], object]  # the fraction done, and the curve's last point


@dataclass(frozen=True, kw_only=True)
class Task:
    """The settings that evolution and training share."""

    env: str = "CarRace-v0"
    rules: str = "cec2007"
    opponents: tuple[str, ...] = ()  # names, files, "solo" and "self"; none: the env's own
    track: str | None = None  # a track's name or file, in place of random waypoints
    reaction_delay: int = 0
    key_hold: int = 1
    seed: int = 0
    curve_points: int = 20
    curve_races: int = 100  # for each point and setting

    def __post_init__(self) -> None:
        own = look_up("env", self.env, ENVS).get("opponent", SOLO)
        object.__setattr__(self, "opponents", names("opponents", self.opponents) or (own,))
        self.game()
        self.waypoints()
        whole_number("seed", self.seed, 0, 2**32 - 1)
        whole_number("curve_points", self.curve_points, 1, 10_000)
        whole_number("curve_races", self.curve_races, 1, 1_000_000)

    def game(self) -> Game:
        visible = ENVS[self.env].get("next_waypoint_visible", True)
        return Game(self.rules, "score", visible, self.reaction_delay, self.key_hold)

    def waypoints(self) -> Tracks | None:
        return None if self.track is None else checked_waypoints(self.track)

    def env_options(self) -> dict[str, Any]:
        """The arguments that `gym.make` and `evaluate` share."""
        return {
            "rules": self.rules,
            "noise": self.noise(),
            "waypoints": self.waypoints(),
            "next_waypoint_visible": self.game().next_waypoint_visible,
            "reaction_delay": self.reaction_delay,
            "key_hold": self.key_hold,
        }

    def noise(self) -> Noise:
        return as_noise(ENVS[self.env].get("noise"))

    def fixed_opponents(self) -> dict[str, Agent | None]:
        fixed = (name for name in dict.fromkeys(self.opponents) if name != SELF)
        return {name: None if name == SOLO else load_agent(name) for name in fixed}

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
            for setting, opponent in SETTINGS.items()
        }
        return {"steps": steps, "seconds": round(seconds, 2), **scores}

    def is_curve_point(self, before: float, after: float) -> bool:
        """Whether a point falls due between these two fractions of the run."""
        return int(min(after, 1) * self.curve_points) > int(min(before, 1) * self.curve_points)
