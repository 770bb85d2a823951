"""The one description of a race."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.loading import CircuitsLike, load_circuits, plain_circuit
from carrace_gym.sim.circuits.observation import RANGEFINDERS
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.field.tracks import Track, WaypointsLike, load_track
from carrace_gym.sim.ground import Game
from carrace_gym.sim.layouts import Layout
from carrace_gym.validation.checks import whole_number

Seat: TypeAlias = Literal[0, 1, "random"]

MOST_STEPS = 10_000_000


@dataclass(frozen=True, kw_only=True)
class RaceConfig:
    """The conditions of a race, apart from who drives in it.

    Each field is the argument of `gym.make` of the same name. Files are read and values are
    checked once, here, so two configs are equal if they give the same races.
    """

    rules: str = "cec2007"
    seat: Seat = 0
    noise: NoiseLike = None
    waypoints: WaypointsLike | Track = None
    next_waypoint_visible: bool = True
    reaction_delay: int = 0
    key_hold: int = 1
    circuit: CircuitsLike = None
    rangefinders: int | None = None  # by default 5, or what the agents need
    max_episode_steps: int | None = None  # by default 1000, or 700 on a circuit

    def __post_init__(self) -> None:
        object.__setattr__(self, "circuit", load_circuits(self.circuit) or None)
        steps = self.game.steps if self.max_episode_steps is None else self.max_episode_steps
        checked = {
            "seat": _checked_seat(self.seat),
            "noise": self.game.plain_noise(self.noise),
            "waypoints": None if self.waypoints is None else load_track(self.waypoints),
            "next_waypoint_visible": bool(self.next_waypoint_visible),
            "reaction_delay": int(self.reaction_delay),
            "key_hold": int(self.key_hold),
            "rangefinders": self.rangefinders and self.game.rangefinders,
            "max_episode_steps": whole_number("max_episode_steps", steps, 1, MOST_STEPS),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self.game.waypoints(self.waypoints)  # a circuit has none

    @functools.cached_property
    def game(self) -> Game:
        """The part that is fixed for the life of a batch of races."""
        count = RANGEFINDERS[0] if self.circuits else 0
        if self.rangefinders is not None:
            count = whole_number("rangefinders", self.rangefinders, least=1)
        return Game(
            rules=self.rules,
            next_waypoint_visible=self.next_waypoint_visible,
            reaction_delay=self.reaction_delay,
            key_hold=self.key_hold,
            circuits=self.circuits,
            rangefinders=count,
        )

    @property
    def circuits(self) -> tuple[Circuit, ...]:
        """Each race draws one of them. The open field has none."""
        loaded: Any = self.circuit
        return tuple(loaded or ())

    @property
    def track(self) -> Track | None:
        return self.waypoints if isinstance(self.waypoints, Track) else None

    @property
    def layout(self) -> Layout:
        return self.game.layout

    @property
    def steps(self) -> int:
        return self.max_episode_steps or self.game.steps

    def options(self) -> dict[str, Any]:
        """Its fields, as the keyword arguments of `gym.make` or `evaluate`."""
        return {name: getattr(self, name) for name in OPTIONS}

    def plain(self) -> dict[str, Any]:
        """The same as JSON's types, with no name of any file."""
        pool = [plain_circuit(circuit) for circuit in self.circuits]
        return self.options() | {
            "waypoints": self.track and [list(point) for point in self.track.points],
            "circuit": (pool[0] if len(pool) == 1 else pool) or None,
            "rangefinders": self.game.rangefinders or None,
        }

    def changed(self, **options: Any) -> Self:
        return dataclasses.replace(self, **options)


OPTIONS = tuple(field.name for field in dataclasses.fields(RaceConfig))


def _checked_seat(seat: Any) -> Seat:
    if isinstance(seat, str) and seat == "random":
        return "random"
    if isinstance(seat, int | np.integer) and seat in (0, 1):
        return 1 if seat else 0
    raise ValueError(f"seat must be 0, 1 or 'random', not {seat!r}.")
