"""Evolvable sensor noise: equations 6.1 to 6.6 of Tan's thesis."""

import dataclasses
import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.checks import finite_array, real_number, true_or_false, unknown
from carrace_gym.sim.jit import routine
from carrace_gym.sim.maths import clamp, cos_sin, length, single, wrap
from carrace_gym.sim.observation import DIAGONAL, DISTANCE_UNIT, SPEED_UNIT, SPIN_LIMIT, Obs
from carrace_gym.sim.sensors import distance_entry, speed_entry
from carrace_gym.sim.state import NOISE_TERMS, Cockpit
from carrace_gym.sim.streams import normal_pair

_DISTANCE, _SPEED, _ANGLE, _SPIN = range(NOISE_TERMS)
_VECTOR_SIZE = 2 * NOISE_TERMS
_LARGEST = 1e3


@dataclasses.dataclass(frozen=True)
class Noise:
    """Four Gaussian terms, drawn anew at each step and added to four readings.

    With r the true distance to the current waypoint (in diagonals of 565 pixels) and u the true
    signed speed (pixels a step), the car reads

        distance + r * Z1,   speed + u * Z2,   angle + r * Z3,   spin + u * Z4.

    Switching a growth off puts 1 in place of that factor r or u.
    """

    distance_mean: float = 0.0
    distance_std: float = 0.0
    speed_mean: float = 0.0
    speed_std: float = 0.0
    angle_mean: float = 0.0
    angle_std: float = 0.0
    spin_mean: float = 0.0
    spin_std: float = 0.0
    grows_with_distance: bool = True
    grows_with_speed: bool = True

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if name.startswith("grows"):
                object.__setattr__(self, name, true_or_false(f"Noise {name}", value))
            else:
                least = 0 if name.endswith("std") else -_LARGEST
                object.__setattr__(self, name, real_number(f"Noise {name}", value, least, _LARGEST))

    def to_vector(self) -> NDArray[np.float64]:
        """The mean and deviation of Z1, then of Z2, Z3 and Z4."""
        return np.array(list(vars(self).values())[:_VECTOR_SIZE])

    @classmethod
    def from_vector(
        cls, vector: ArrayLike, *, grows_with_distance: bool = True, grows_with_speed: bool = True
    ) -> Self:
        """Deviations count by their size, so an optimiser needs no bounds."""
        values = finite_array("A noise vector", vector, _LARGEST)
        if values.shape != (_VECTOR_SIZE,):
            raise ValueError(
                f"A noise vector must have shape ({_VECTOR_SIZE},): the mean and deviation for "
                f"distance, speed, angle and spin. This one has shape {values.shape}."
            )
        values[1::2] = np.abs(values[1::2])
        fields: list[Any] = [*values, grows_with_distance, grows_with_speed]
        return cls(*fields)


NoiseLike: TypeAlias = Noise | Mapping[str, Any] | Sequence[Any] | NDArray[Any] | None
NoiseRows: TypeAlias = NDArray[np.float64]  # (n, 10): each race's fields of `Noise`, in order


def as_noise(noise: NoiseLike) -> Noise:
    """Take a `Noise`, a dict of its fields, a vector of 8, or None."""
    if noise is None:
        return Noise()
    if isinstance(noise, Noise):
        return noise
    if isinstance(noise, Mapping):
        fields = vars(Noise())
        for name in noise.keys() - fields.keys():
            raise unknown("noise field", name, fields)
        return Noise(**noise)
    if isinstance(noise, list | tuple | np.ndarray):
        return Noise.from_vector(noise)
    raise ValueError(
        f"noise must be a Noise, a dict of its fields, a vector of {_VECTOR_SIZE} or None, "
        f"not {reprlib.repr(noise)}."
    )


def noise_rows(noise: NoiseLike, count: int) -> NoiseRows:
    """Take one noise for all of `count` races, or a sequence with one for each."""
    given: Any = noise.tolist() if isinstance(noise, np.ndarray) else noise
    one_each = isinstance(given, list | tuple) and not all(map(np.isscalar, given))
    if one_each and len(given) != count:
        raise ValueError(f"Give one noise for all, or {count}, one a race; not {len(given)}.")
    rows = [list(vars(as_noise(each)).values()) for each in (given if one_each else [given])]
    return np.array(np.broadcast_to(rows, (count, _VECTOR_SIZE + 2)), np.float64)


@routine
def _misplace_waypoint(seen: Any, lane: int, distance_error: float, angle_error: float) -> None:
    distance = seen[Obs.WAYPOINT_DISTANCE, lane] * DISTANCE_UNIT + distance_error * DIAGONAL
    distance = distance if distance > 0 else 0.0
    angle = wrap(seen[Obs.WAYPOINT_ANGLE, lane] * math.pi + angle_error)
    cos, sin = cos_sin(angle)
    seen[Obs.WAYPOINT_DISTANCE, lane] = distance_entry(distance)
    seen[Obs.WAYPOINT_ANGLE, lane] = angle * (1 / math.pi)
    seen[Obs.WAYPOINT_COS, lane] = cos
    seen[Obs.WAYPOINT_SIN, lane] = sin
    if seen[Obs.OTHER_PRESENT, lane]:
        # Left as it was, this entry would give the waypoint's true place away.
        other = seen[Obs.OTHER_DISTANCE, lane] * DISTANCE_UNIT
        ahead = distance * cos - other * seen[Obs.OTHER_COS, lane]
        left = distance * sin - other * seen[Obs.OTHER_SIN, lane]
        seen[Obs.OTHER_TO_WAYPOINT, lane] = distance_entry(length(ahead, left))


@routine
def add_noise(noise: Any, cockpit: Cockpit, lane: int) -> None:
    """Disturb a true observation. A term that is zero leaves its entries as they are."""
    seen, mean, deviation = cockpit.observation, noise.mean, noise.deviation
    distance = seen[Obs.WAYPOINT_DISTANCE, lane] * (DISTANCE_UNIT / DIAGONAL)
    speed = seen[Obs.SPEED, lane] * SPEED_UNIT
    by_distance = distance if noise.grows_with_distance[lane] else 1.0
    by_speed = speed if noise.grows_with_speed[lane] else 1.0

    first, second = normal_pair(noise.stream, lane)
    distance_error = by_distance * (mean[_DISTANCE, lane] + deviation[_DISTANCE, lane] * first)
    angle_error = by_distance * (mean[_ANGLE, lane] + deviation[_ANGLE, lane] * second)
    if distance_error != 0 or angle_error != 0:
        _misplace_waypoint(seen, lane, distance_error, angle_error)

    first, second = normal_pair(noise.stream, lane)
    speed_error = by_speed * (mean[_SPEED, lane] + deviation[_SPEED, lane] * first)
    spin_error = by_speed * (mean[_SPIN, lane] + deviation[_SPIN, lane] * second)
    if speed_error != 0:
        seen[Obs.SPEED, lane] = speed_entry(speed + speed_error)
    spin = single(seen[Obs.SPIN, lane] + spin_error)
    seen[Obs.SPIN, lane] = clamp(spin, single(SPIN_LIMIT))
