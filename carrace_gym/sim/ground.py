"""What all the races of a batch have in common."""

import functools
import numbers
import reprlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.gates import GATE, Gates
from carrace_gym.sim.circuits.observation import RANGEFINDERS
from carrace_gym.sim.field.noise import NoiseRows, as_noise, noise_rows
from carrace_gym.sim.field.tracks import load_track
from carrace_gym.sim.field.waypoints import Geometry
from carrace_gym.sim.human_limits import LONGEST_HOLD
from carrace_gym.sim.layouts import FIELD_LAYOUT, LAYOUTS, Layout
from carrace_gym.sim.rules import CIRCUIT_STEPS, RACE_STEPS, REWARDS, RULES
from carrace_gym.sim.state import LONGEST_DELAY, NOISE_FIELDS
from carrace_gym.validation.checks import look_up, true_or_false, whole_number


@dataclass(frozen=True)
class Game:
    """A `RaceConfig` makes it. With no circuits, it is in the open field."""

    rules: str = "cec2007"
    reward: str = "score"
    next_waypoint_visible: bool = True
    reaction_delay: int = 0
    key_hold: int = 1
    equal_terms: bool = False  # whether the other car has the human limits and a reward too
    circuits: tuple[Circuit, ...] = ()  # each race draws one
    rangefinders: int = 0

    def __post_init__(self) -> None:
        look_up("rules", self.rules, RULES)
        look_up("reward", self.reward, REWARDS)
        true_or_false("next_waypoint_visible", self.next_waypoint_visible)
        whole_number("reaction_delay", self.reaction_delay, 0, LONGEST_DELAY)
        whole_number("key_hold", self.key_hold, 1, LONGEST_HOLD)
        if not self.circuits and self.rangefinders:
            raise ValueError("Only a circuit has rangefinders: give a circuit too.")
        if self.circuits and self.rangefinders not in RANGEFINDERS:
            raise ValueError(f"rangefinders must be 5 or 19, not {self.rangefinders!r}.")
        if self.circuits and (self.rules != Game.rules or not self.next_waypoint_visible):
            raise ValueError(
                "rules and next_waypoint_visible are for the open field, not for a circuit."
            )

    def __deepcopy__(self, _memo: Any) -> Self:
        return self

    @property
    def layout(self) -> Layout:
        return LAYOUTS[f"circuit-{self.rangefinders}"] if self.circuits else FIELD_LAYOUT

    @property
    def steps(self) -> int:
        """Of a race, by default."""
        return CIRCUIT_STEPS if self.circuits else RACE_STEPS

    @property
    def gates(self) -> Gates:
        return _gates_of(self.circuits)

    def noise_rows(self, noise: Any, count: int) -> NoiseRows:
        """Take one noise for all of `count` races, or a sequence with one for each."""
        if not self.circuits:
            return noise_rows(noise, count)
        rows = np.zeros((count, NOISE_FIELDS), np.float32)
        given = noise.tolist() if isinstance(noise, np.ndarray) else noise
        each = given if isinstance(given, list | tuple) and len(given) == count else [given]
        sizes = [0.0 if size is None else size for size in each]
        if not all(_is_deviation(size) for size in sizes):
            raise ValueError(
                "On a circuit, noise is a standard deviation from 0 to 1, or one for each of "
                f"{count} race(s); not {reprlib.repr(noise)}."
            )
        rows[:, 0] = sizes
        return rows

    def plain_noise(self, noise: Any) -> Any:
        """As JSON holds it: None for no noise, a deviation or a dict, or a list with one a race."""
        given = noise.tolist() if isinstance(noise, np.ndarray) else noise
        if isinstance(given, list | tuple) and (self.circuits or not all(map(np.isscalar, given))):
            return [self._one_noise(each) for each in given]
        return self._one_noise(given)

    def _one_noise(self, noise: Any) -> Any:
        if self.circuits:
            return float(noise) if self.noise_rows([noise], 1).any() else None
        return dict(vars(terms)) if (terms := as_noise(noise)).to_vector().any() else None

    def waypoints(self, waypoints: Any) -> Geometry | None:
        """Take a stored list of waypoints, or None."""
        if waypoints is not None and self.circuits:
            raise ValueError(
                "A circuit has its own waypoints: give a circuit or a track, not both."
            )
        return None if waypoints is None else np.array(load_track(waypoints).points)


def _is_deviation(size: Any) -> bool:
    return isinstance(size, numbers.Real) and not isinstance(size, bool) and 0 <= float(size) <= 1


@functools.lru_cache(8)
def _gates_of(circuits: tuple[Circuit, ...]) -> Gates:
    return np.concatenate([circuit.gates for circuit in circuits]).view(GATE)
