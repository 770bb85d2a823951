"""Sensor noise on a circuit."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import routine
from carrace_gym.jit.intrinsics import stack_record
from carrace_gym.jit.maths import at_most, cos_sin, wrap
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.circuits.sensors import NOTHING_IN_RANGE
from carrace_gym.sim.observation.circuit import (
    TRACK,
    WALLS,
    CircuitObs,
)
from carrace_gym.sim.observation.field import (
    ANGLE,
    COS,
    DISTANCE_LIMIT,
    NEXT,
    OTHER,
    SIN,
    SPEED_LIMIT,
    SPIN_LIMIT,
    WAYPOINT,
)
from carrace_gym.sim.observation.optional import NEAREST_CARS, ROAD_POINTS
from carrace_gym.sim.observation.sensors import put_if
from carrace_gym.sim.state.arrays import Numbers, Observations
from carrace_gym.sim.state.blocks import Block, lane_fields
from carrace_gym.sim.state.streams import normal_pair, normal_pairs

_ROAD_ENTRIES, _NEAR_ENTRIES = len(ROAD_POINTS.entries), len(NEAREST_CARS.entries)
_new_errors = stack_record(
    np.dtype([*lane_fields(np.float64, "first", "second"), *lane_fields(np.float32, "chosen")])
)

_Errors: TypeAlias = Any  # the record that `_new_errors` makes
_CarNoise: TypeAlias = Any  # a record of `block.noise`
_Chosen: TypeAlias = NDArray[np.float32]  # not zero in each lane that is to change


@routine
def _draw(block: Block, noise: _CarNoise, errors: _Errors) -> None:
    """Two errors for each lane. A race's first noise field is their deviation."""
    normal_pairs(noise.stream, 0, block.lanes, errors.first, errors.second)
    for lane in range(block.lanes):
        errors.first[lane] *= noise.fields[0, lane]
        errors.second[lane] *= noise.fields[0, lane]


@routine
def _jolt(
    obs: Observations, entry: int, errors: Numbers, chosen: _Chosen, least: float, most: float
) -> None:
    for lane in range(len(chosen)):
        value = at_most(max(obs[entry, lane] + errors[lane], least), most)
        put_if(chosen[lane] != 0, obs, entry, lane, value)


@routine
def _jolt_bearing(obs: Observations, point: int, errors: Numbers, chosen: _Chosen) -> None:
    for lane in range(len(chosen)):
        errors[lane] = wrap((obs[point + ANGLE, lane] + errors[lane]) * math.pi)
        put_if(chosen[lane] != 0, obs, point + ANGLE, lane, errors[lane] * (1 / math.pi))
    for lane in range(len(chosen)):
        cos, sin = cos_sin(errors[lane])
        put_if(chosen[lane] != 0, obs, point + COS, lane, cos)
        put_if(chosen[lane] != 0, obs, point + SIN, lane, sin)


def add_noise(block: Block, gates: Gates, index: int) -> None:
    """Every reading has the same deviation, in its own unit."""
    obs = block.buffers[index].observation
    noise = block.noise[index]
    errors = _new_errors()
    first, second = errors.first, errors.second
    rays = block.setup.rays
    noisy = noise.fields[0][: block.lanes]
    chosen = errors.chosen[: block.lanes]
    _draw(block, noise, errors)
    _jolt(obs, CircuitObs.SPEED.value, first, noisy, -SPEED_LIMIT, SPEED_LIMIT)
    _jolt(obs, CircuitObs.SPEED_LEFT.value, second, noisy, -SPEED_LIMIT, SPEED_LIMIT)
    _draw(block, noise, errors)
    _jolt(obs, CircuitObs.SPIN.value, first, noisy, -SPIN_LIMIT, SPIN_LIMIT)
    _draw(block, noise, errors)
    _jolt(obs, CircuitObs.OFFSET.value, first, noisy, -1.0, 1.0)
    _jolt_bearing(obs, TRACK, second, noisy)
    for point in (WAYPOINT, NEXT, OTHER):
        _draw(block, noise, errors)
        for lane in range(block.lanes):
            is_in_sight = (obs[point + COS, lane] != 0) | (obs[point + SIN, lane] != 0)
            chosen[lane] = noisy[lane] * is_in_sight
        _jolt(obs, point, first, chosen, 0.0, DISTANCE_LIMIT)
        _jolt_bearing(obs, point, second, chosen)
    for ray in range(WALLS, WALLS + rays):
        _draw(block, noise, errors)
        for lane in range(block.lanes):
            chosen[lane] = noisy[lane] * (obs[ray + rays, lane] < NOTHING_IN_RANGE)
        _jolt(obs, ray, first, noisy, 0.0, float(NOTHING_IN_RANGE))
        _jolt(obs, ray + rays, second, chosen, 0.0, float(NOTHING_IN_RANGE))
    for point in range(block.setup.road_points):
        ahead = WALLS + 2 * rays + _ROAD_ENTRIES * point
        _draw(block, noise, errors)
        _jolt(obs, ahead, first, noisy, -DISTANCE_LIMIT, DISTANCE_LIMIT)
        _jolt(obs, ahead + 1, second, noisy, -DISTANCE_LIMIT, DISTANCE_LIMIT)
    for near in range(block.setup.nearest_cars):
        present = block.setup.first_nearest_cars + _NEAR_ENTRIES * near
        for lane in range(block.lanes):  # a lane draws only for a car that it sees
            chosen[lane] = size = noisy[lane] * obs[present, lane]
            if size:
                one, other = normal_pair(noise.stream, lane)
                first[lane], second[lane] = size * one, size * other
        _jolt(obs, present + 1, first, chosen, -DISTANCE_LIMIT, DISTANCE_LIMIT)
        _jolt(obs, present + 2, second, chosen, -DISTANCE_LIMIT, DISTANCE_LIMIT)
