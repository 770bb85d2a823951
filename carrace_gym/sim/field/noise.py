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
from carrace_gym.sim.observation.sensors import distance_entry, put_if, speed_entry
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import LANES, NOISE_FIELDS, NOISE_VECTOR
from carrace_gym.sim.state.streams import Streams, normal_pairs
from carrace_gym.validation.checks import between, finite_array
from carrace_gym.validation.settings import Settings, build

_TERMS = _DISTANCE, _SPEED, _ANGLE, _SPIN = range(4)
_GROWS_WITH_DISTANCE, _GROWS_WITH_SPEED = range(NOISE_VECTOR, NOISE_FIELDS)
_AWAY, _AIM, _COS, _SIN = range(4)  # of the waypoint, as it is seen
_LARGEST = 1e3
_Mean = Annotated[float, between(-_LARGEST, _LARGEST)]
_Deviation = Annotated[float, between(0, _LARGEST)]

_scratch = stack_record(
    np.dtype(
        [("draws", np.float64, (len(_TERMS), LANES)), ("seen", np.float64, (4, LANES))], align=True
    )
)
_Scratch: TypeAlias = Any  # the record that `_scratch` makes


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
def _misplace_waypoint(obs: Observations, start: int, stop: int, scratch: _Scratch) -> None:
    """It works in the scratch space, so that no loop has a branch that stops vectorisation."""
    errors, seen = scratch.draws, scratch.seen
    for lane in range(start, stop):
        seen[_AIM, lane] = wrap(obs[Obs.WAYPOINT_ANGLE, lane] * math.pi + errors[_ANGLE, lane])
        away = obs[Obs.WAYPOINT_DISTANCE, lane] * DISTANCE_UNIT + errors[_DISTANCE, lane] * DIAGONAL
        seen[_AWAY, lane] = away if away > 0 else 0.0
    for lane in range(start, stop):
        seen[_COS, lane], seen[_SIN, lane] = cos_sin(seen[_AIM, lane])
    others = 0
    for lane in range(start, stop):
        is_off = (errors[_DISTANCE, lane] != 0) | (errors[_ANGLE, lane] != 0)
        put_if(is_off, obs, Obs.WAYPOINT_DISTANCE.value, lane, distance_entry(seen[_AWAY, lane]))
        put_if(is_off, obs, Obs.WAYPOINT_ANGLE.value, lane, seen[_AIM, lane] * (1 / math.pi))
        put_if(is_off, obs, Obs.WAYPOINT_COS.value, lane, seen[_COS, lane])
        put_if(is_off, obs, Obs.WAYPOINT_SIN.value, lane, seen[_SIN, lane])
        others |= int(obs[Obs.OTHER_PRESENT, lane] != 0)
    # Left as it was, this entry would give the waypoint's true place away.
    if others:
        for lane in range(start, stop):
            is_off = (errors[_DISTANCE, lane] != 0) | (errors[_ANGLE, lane] != 0)
            if is_off and obs[Obs.OTHER_PRESENT, lane]:
                other = obs[Obs.OTHER_DISTANCE, lane] * DISTANCE_UNIT
                ahead = seen[_AWAY, lane] * seen[_COS, lane] - other * obs[Obs.OTHER_COS, lane]
                left = seen[_AWAY, lane] * seen[_SIN, lane] - other * obs[Obs.OTHER_SIN, lane]
                obs[Obs.OTHER_TO_WAYPOINT, lane] = distance_entry(length(ahead, left))


@routine
def add_noise(
    obs: Observations, start: int, stop: int, streams: Streams, noise: NDArray[np.float32]
) -> None:
    """Disturb the observations in these lanes. A term that is zero leaves its entries as they are.

    `noise` has a row for each field of `Noise`, and a column for each lane.
    """
    scratch = _scratch()
    draws = scratch.draws
    for row in range(0, len(draws), 2):
        normal_pairs(streams, start, stop, draws[row], draws[row + 1])
    for term in range(len(draws)):
        for lane in range(start, stop):
            draws[term, lane] = (
                noise[2 * term, lane] + noise[2 * term + 1, lane] * draws[term, lane]
            )
    for lane in range(start, stop):
        distance = obs[Obs.WAYPOINT_DISTANCE, lane] * (DISTANCE_UNIT / DIAGONAL)
        by_distance = distance if noise[_GROWS_WITH_DISTANCE, lane] else 1.0
        draws[_DISTANCE, lane] *= by_distance
        draws[_ANGLE, lane] *= by_distance
    for lane in range(start, stop):
        speed = obs[Obs.SPEED, lane] * SPEED_UNIT
        by_speed = speed if noise[_GROWS_WITH_SPEED, lane] else 1.0
        speed_error, spin_error = by_speed * draws[_SPEED, lane], by_speed * draws[_SPIN, lane]
        spin = clamp(single(obs[Obs.SPIN, lane] + spin_error), single(SPIN_LIMIT))
        put_if(speed_error != 0, obs, Obs.SPEED.value, lane, speed_entry(speed + speed_error))
        put_if(spin_error != 0, obs, Obs.SPIN.value, lane, spin)
    _misplace_waypoint(obs, start, stop, scratch)
