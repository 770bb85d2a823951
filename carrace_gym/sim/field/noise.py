"""Evolvable sensor noise: equations 6.1 to 6.6 of Tan's thesis."""

import dataclasses
import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import stack_record
from carrace_gym.jit.maths import clamp, cos_sin, length, single, wrap
from carrace_gym.sim.observation.field import DIAGONAL, DISTANCE_UNIT, SPEED_UNIT, SPIN_LIMIT, Obs
from carrace_gym.sim.observation.sensors import distance_entry, speed_entry
from carrace_gym.sim.state.blocks import LANES, NOISE_FIELDS, NOISE_VECTOR
from carrace_gym.sim.state.streams import Streams, normal_radius, uniform
from carrace_gym.validation.checks import between, finite_array
from carrace_gym.validation.settings import Settings, build

_TERMS = _DISTANCE, _SPEED, _ANGLE, _SPIN = range(4)
_GROWS_WITH_DISTANCE, _GROWS_WITH_SPEED = range(NOISE_VECTOR, NOISE_FIELDS)
_LARGEST = 1e3
_Mean = Annotated[float, between(-_LARGEST, _LARGEST)]
_Deviation = Annotated[float, between(0, _LARGEST)]

_scratch = stack_record(
    np.dtype(
        [("draws", np.float64, (len(_TERMS), LANES)), ("aim", np.float64, (3, LANES))], align=True
    )
)


@dataclasses.dataclass(frozen=True)
class Noise(Settings):
    """Four Gaussian terms, drawn anew at each step and added to four readings.

    With r the true distance to the current waypoint (in diagonals of 565 pixels) and u the true
    signed speed (pixels a step), the car reads

        distance + r * Z1,   speed + u * Z2,   angle + r * Z3,   spin + u * Z4.

    Switching a growth off puts 1 in place of that factor r or u.
    """

    distance_mean: _Mean = 0.0
    distance_std: _Deviation = 0.0
    speed_mean: _Mean = 0.0
    speed_std: _Deviation = 0.0
    angle_mean: _Mean = 0.0
    angle_std: _Deviation = 0.0
    spin_mean: _Mean = 0.0
    spin_std: _Deviation = 0.0
    grows_with_distance: bool = True
    grows_with_speed: bool = True

    def to_vector(self) -> NDArray[np.float64]:
        """The mean and deviation of Z1, then of Z2, Z3 and Z4."""
        return np.array(list(vars(self).values())[:NOISE_VECTOR])

    @classmethod
    def from_vector(
        cls, vector: ArrayLike, *, grows_with_distance: bool = True, grows_with_speed: bool = True
    ) -> Self:
        """Deviations count by their size, so an optimiser needs no bounds."""
        values = finite_array("A noise vector", vector, _LARGEST)
        if values.shape != (NOISE_VECTOR,):
            raise ValueError(
                f"A noise vector must have shape ({NOISE_VECTOR},): the mean and deviation for "
                f"distance, speed, angle and spin. This one has shape {values.shape}."
            )
        values[1::2] = np.abs(values[1::2])
        fields: list[Any] = [*values, grows_with_distance, grows_with_speed]
        return cls(*fields)


# A number is the noise of a circuit.
NoiseLike: TypeAlias = Noise | Mapping[str, Any] | Sequence[Any] | NDArray[Any] | float | None


def as_noise(noise: NoiseLike) -> Noise:
    """Take a `Noise`, a dict of its fields, a vector of 8, or None."""
    if noise is None:
        return Noise()
    if isinstance(noise, Noise):
        return noise
    if isinstance(noise, Mapping):
        return build(Noise, noise, "noise")
    if isinstance(noise, list | tuple | np.ndarray):
        return Noise.from_vector(noise)
    raise ValueError(
        f"noise must be a Noise, a dict of its fields, a vector of {NOISE_VECTOR} or None, "
        f"not {reprlib.repr(noise)}."
    )


@inline
def _term(noise: Any, first: Any, term: int, draws: Any, lane: int) -> float:
    mean, deviation = noise[first + np.uintp(2 * term)], noise[first + np.uintp(2 * term + 1)]
    return float(mean + deviation * draws[term, lane])


@inline
def _misplace_waypoint(obs: Any, lane: int, distance_error: float, aim: Any) -> None:
    """`aim` has the disturbed angle, its cosine and its sine."""
    distance = obs[Obs.WAYPOINT_DISTANCE, lane] * DISTANCE_UNIT + distance_error * DIAGONAL
    distance = distance if distance > 0 else 0.0
    angle, cos, sin = aim[0, lane], aim[1, lane], aim[2, lane]
    obs[Obs.WAYPOINT_DISTANCE, lane] = distance_entry(distance)
    obs[Obs.WAYPOINT_ANGLE, lane] = angle * (1 / math.pi)
    obs[Obs.WAYPOINT_COS, lane] = cos
    obs[Obs.WAYPOINT_SIN, lane] = sin
    if obs[Obs.OTHER_PRESENT, lane]:
        # Left as it was, this entry would give the waypoint's true place away.
        other = obs[Obs.OTHER_DISTANCE, lane] * DISTANCE_UNIT
        ahead = distance * cos - other * obs[Obs.OTHER_COS, lane]
        left = distance * sin - other * obs[Obs.OTHER_SIN, lane]
        obs[Obs.OTHER_TO_WAYPOINT, lane] = distance_entry(length(ahead, left))


@routine
def add_noise(obs: Any, start: int, stop: int, streams: Streams, noise: Any, stride: int) -> None:
    """Disturb the observations in these lanes. A term that is zero leaves its entries as they are.

    `noise` has the fields of `Noise` in order, from index `stride * lane` on.
    """
    scratch = _scratch()
    draws, aim = scratch.draws, scratch.aim
    for lane in range(start, stop):
        for row in range(len(draws)):
            draws[row, lane] = uniform(streams, lane)
    # The elementary functions have short loops of their own, which vectorise and overlap.
    for row in range(0, len(draws), 2):
        for lane in range(start, stop):
            draws[row, lane] = normal_radius(draws[row, lane])
        for lane in range(start, stop):
            radius, (cos, sin) = draws[row, lane], cos_sin(2 * math.pi * draws[row + 1, lane])
            draws[row, lane], draws[row + 1, lane] = radius * cos, radius * sin

    for lane in range(start, stop):
        first = np.uintp(stride) * np.uintp(lane)
        distance = obs[Obs.WAYPOINT_DISTANCE, lane] * (DISTANCE_UNIT / DIAGONAL)
        speed = obs[Obs.SPEED, lane] * SPEED_UNIT
        by_distance = distance if noise[first + np.uintp(_GROWS_WITH_DISTANCE)] else 1.0
        by_speed = speed if noise[first + np.uintp(_GROWS_WITH_SPEED)] else 1.0
        draws[_DISTANCE, lane] = by_distance * _term(noise, first, _DISTANCE, draws, lane)
        draws[_ANGLE, lane] = by_distance * _term(noise, first, _ANGLE, draws, lane)
        aim[0, lane] = wrap(obs[Obs.WAYPOINT_ANGLE, lane] * math.pi + draws[_ANGLE, lane])
        speed_error = by_speed * _term(noise, first, _SPEED, draws, lane)
        if speed_error != 0:
            obs[Obs.SPEED, lane] = speed_entry(speed + speed_error)
        spin_error = by_speed * _term(noise, first, _SPIN, draws, lane)
        if spin_error != 0:
            spin = single(obs[Obs.SPIN, lane] + spin_error)
            obs[Obs.SPIN, lane] = clamp(spin, single(SPIN_LIMIT))
    for lane in range(start, stop):
        aim[1, lane], aim[2, lane] = cos_sin(aim[0, lane])
    for lane in range(start, stop):
        if draws[_DISTANCE, lane] != 0 or draws[_ANGLE, lane] != 0:
            _misplace_waypoint(obs, lane, draws[_DISTANCE, lane], aim)
