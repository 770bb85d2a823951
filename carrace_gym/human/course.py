"""The settings of a race that is played, watched or recorded."""

from dataclasses import dataclass
from typing import Any

from carrace_gym.checks import real_number, whole_number
from carrace_gym.sim.circuits.catalogue import is_built_in, load_circuit, plain_circuit
from carrace_gym.sim.game import Game, make_game
from carrace_gym.sim.noise import as_noise

LONGEST_RACE = 100_000  # steps: well over an hour


@dataclass(frozen=True)
class Course:
    """Its fields are arguments of `gym.make`, as plain data that leads to no other file."""

    rules: str = "cec2007"
    next_waypoint_visible: bool = True
    noise: Any = None  # on the first car's readings
    waypoints: Any = None
    max_episode_steps: Any = None  # by default the game's
    circuit: Any = None
    rangefinders: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.waypoints, str):
            raise ValueError("waypoints must be rows of numbers.")
        if isinstance(self.circuit, str) and not is_built_in(self.circuit):
            raise ValueError("circuit must be a built-in one's name, or rows of numbers.")
        if self.circuit is not None:
            object.__setattr__(self, "circuit", plain_circuit(load_circuit(self.circuit)))
        game = self.game()
        object.__setattr__(self, "rangefinders", game.rangefinders or None)
        steps = game.steps if self.max_episode_steps is None else self.max_episode_steps
        steps = whole_number("max_episode_steps", steps, 1, LONGEST_RACE)
        object.__setattr__(self, "max_episode_steps", steps)
        if self.noise is not None:
            noise = (
                real_number("noise", self.noise, 0, 1)
                if game.circuits
                else vars(as_noise(self.noise))
            )
            object.__setattr__(self, "noise", noise)
        if (waypoints := game.waypoints(self.waypoints)) is not None:
            object.__setattr__(self, "waypoints", waypoints.tolist())

    def game(self) -> Game:
        visible = self.next_waypoint_visible
        return make_game(
            self.circuit, self.rangefinders, rules=self.rules, next_waypoint_visible=visible
        )
