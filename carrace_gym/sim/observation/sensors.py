"""The sensors that both grounds have.

Differences are taken in float64, so signs and ties are exact; the rest runs in float32.
"""

import math
from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import fma
from carrace_gym.jit.maths import TINY, at_most, clamp, half_angle_tangent, half_turns_from, single
from carrace_gym.sim.observation.field import (
    ANGLE,
    COS,
    DIAGONAL,
    DISTANCE,
    DISTANCE_LIMIT,
    DISTANCE_UNIT,
    SIN,
    SPEED_LIMIT,
    SPEED_UNIT,
    SPIN_LIMIT,
    Obs,
)
from carrace_gym.sim.state.arrays import SensorRows
from carrace_gym.sim.state.blocks import Buffers, Car

# The thesis reads a missing car as dead ahead, a diagonal away.
ABSENT_DISTANCE = DIAGONAL / DISTANCE_UNIT


@inline
def own_frame(car: Car, lane: int, x: float, y: float) -> tuple[float, float]:
    """A world vector as its parts ahead of the car and to its left."""
    cos, sin = car.cos[lane], car.sin[lane]
    return single(fma(x, cos, y * sin)), single(fma(x, sin, -y * cos))


@inline
def speed_entry(pixels_a_step: float) -> float:
    return clamp(single(pixels_a_step) * single(1 / SPEED_UNIT), single(SPEED_LIMIT))


@inline
def distance_entry(pixels: float) -> float:
    return at_most(single(pixels) * single(1 / DISTANCE_UNIT), single(DISTANCE_LIMIT))


@inline
def place_entry(pixels: float) -> float:
    return clamp(single(pixels) * single(1 / DISTANCE_UNIT), single(DISTANCE_LIMIT))


@routine
def locate(buffers: Buffers, point: int, car: Car, xs: Any, ys: Any, lanes: int) -> None:
    """Three short loops run about twice as fast as one long one, whose steps wait on each other."""
    obs = buffers.observation[point:]
    for lane in range(lanes):
        x, y = xs[lane] - car.x[lane], ys[lane] - car.y[lane]
        obs[COS, lane], obs[SIN, lane] = own_frame(car, lane, x, y)
        obs[DISTANCE, lane] = math.sqrt(single(x * x + y * y))
    for lane in range(lanes):
        ahead, left, size = obs[COS, lane], obs[SIN, lane], obs[DISTANCE, lane]
        obs[ANGLE, lane] = half_angle_tangent(ahead, left, size)
        obs[DISTANCE, lane] = distance_entry(size)
        obs[COS, lane] = clamp((ahead + TINY) / (size + TINY), single(1))
        obs[SIN, lane] = clamp(left / (size + TINY), single(1))
    for lane in range(lanes):
        obs[ANGLE, lane] = half_turns_from(obs[ANGLE, lane], obs[COS, lane])


@inline
def put_if(is_wanted: bool, obs: SensorRows, entry: int, lane: int, value: float) -> None:
    """It stores in either case, since a branch would stop vectorisation."""
    earlier = obs[entry, lane]
    obs[entry, lane] = single(value) if is_wanted else earlier


@inline
def hide(obs: SensorRows, point: int, lane: int) -> None:
    obs[point + DISTANCE, lane] = ABSENT_DISTANCE
    obs[point + ANGLE, lane] = 0
    obs[point + COS, lane] = 0
    obs[point + SIN, lane] = 0


@inline
def sense_motion(car: Car, obs: SensorRows, lane: int) -> None:
    ahead, left = own_frame(car, lane, car.vx[lane], car.vy[lane])
    obs[Obs.SPEED, lane] = speed_entry(ahead)
    obs[Obs.SPEED_LEFT, lane] = speed_entry(left)
    obs[Obs.SPIN, lane] = clamp(single(car.spin[lane]), single(SPIN_LIMIT))
