"""The settings of a race that is played, watched or recorded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carrace_gym.checks import look_up, whole_number
from carrace_gym.registration import ENVS
from carrace_gym.sim.batch import Game
from carrace_gym.sim.noise import as_noise
from carrace_gym.sim.placement import checked_waypoints
from carrace_gym.sim.rules import RACE_STEPS

LONGEST_RACE = 100_000  # steps: well over an hour


@dataclass(frozen=True)
class Course:
    """Its fields are arguments of `gym.make`, as plain data."""

    rules: str = "cec2007"
    next_waypoint_visible: bool = True
    noise: Any = None  # on the first car's readings
    waypoints: Any = None
    max_episode_steps: int = RACE_STEPS

    def __post_init__(self) -> None:
        self.game()
        steps = whole_number("max_episode_steps", self.max_episode_steps, 1, LONGEST_RACE)
        object.__setattr__(self, "max_episode_steps", steps)
        if self.noise is not None:
            object.__setattr__(self, "noise", vars(as_noise(self.noise)))
        if isinstance(self.waypoints, str):  # a recording must not lead to another file
            raise ValueError("waypoints must be rows of numbers.")
        if self.waypoints is not None:
            object.__setattr__(self, "waypoints", checked_waypoints(self.waypoints).tolist())

    def game(self) -> Game:
        return Game(self.rules, next_waypoint_visible=self.next_waypoint_visible)


def course_of(env: str, rules: str, track: Path | None, steps: int) -> Course:
    """With the id's noise and view."""
    own = {name: value for name, value in look_up("env", env, ENVS).items() if name != "opponent"}
    return Course(rules, waypoints=track, max_episode_steps=steps, **own)
