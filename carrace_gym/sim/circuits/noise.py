"""Sensor noise on a circuit."""

import math
from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.maths import at_most, clamp, cos_sin, wrap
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
from carrace_gym.sim.observation.layouts import NEAR_CAR, ROAD_POINT
from carrace_gym.sim.state.blocks import NOISE_FIELDS, Block
from carrace_gym.sim.state.streams import normal_pair

_ROAD_ENTRIES, _NEAR_ENTRIES = len(ROAD_POINT), len(NEAR_CAR)


@inline
def _jolt_distance(obs: Any, entry: int, lane: int, error: float, most: float) -> None:
    obs[entry, lane] = at_most(max(obs[entry, lane] + error, 0.0), most)


@inline
def _jolt_bearing(obs: Any, point: int, lane: int, error: float) -> None:
    angle = wrap((obs[point + ANGLE, lane] + error) * math.pi)
    obs[point + ANGLE, lane] = angle * (1 / math.pi)
    obs[point + COS, lane], obs[point + SIN, lane] = cos_sin(angle)


@inline
def _jolt_place(obs: Any, ahead: int, lane: int, size: float, noise: Any) -> None:
    first, second = normal_pair(noise.stream, lane)
    obs[ahead, lane] = clamp(obs[ahead, lane] + size * first, DISTANCE_LIMIT)
    obs[ahead + 1, lane] = clamp(obs[ahead + 1, lane] + size * second, DISTANCE_LIMIT)


@routine
def add_noise(block: Block, obs: Any, noise: Any) -> None:
    """A race's first noise field is the deviation of every reading, in that entry's own unit."""
    rays = len(block.rays)
    for lane in range(block.lanes):
        size = float(noise.fields[lane * NOISE_FIELDS])
        if size == 0:
            continue
        first, second = normal_pair(noise.stream, lane)
        for entry, draw in ((CircuitObs.SPEED, first), (CircuitObs.SPEED_LEFT, second)):
            obs[entry, lane] = clamp(obs[entry, lane] + size * draw, SPEED_LIMIT)
        first, _ = normal_pair(noise.stream, lane)
        obs[CircuitObs.SPIN, lane] = clamp(obs[CircuitObs.SPIN, lane] + size * first, SPIN_LIMIT)
        first, second = normal_pair(noise.stream, lane)
        obs[CircuitObs.OFFSET, lane] = clamp(obs[CircuitObs.OFFSET, lane] + size * first, 1.0)
        _jolt_bearing(obs, TRACK, lane, size * second)
        for point in (WAYPOINT, NEXT, OTHER):
            first, second = normal_pair(noise.stream, lane)
            if obs[point + COS, lane] != 0 or obs[point + SIN, lane] != 0:  # it is in sight
                _jolt_distance(obs, point, lane, size * first, DISTANCE_LIMIT)
                _jolt_bearing(obs, point, lane, size * second)
        for ray in range(WALLS, WALLS + rays):
            first, second = normal_pair(noise.stream, lane)
            _jolt_distance(obs, ray, lane, size * first, NOTHING_IN_RANGE)
            if obs[ray + rays, lane] < NOTHING_IN_RANGE:
                _jolt_distance(obs, ray + rays, lane, size * second, NOTHING_IN_RANGE)
        for point in range(block.setup.road_points):
            _jolt_place(obs, WALLS + 2 * rays + _ROAD_ENTRIES * point, lane, size, noise)
        for near in range(block.setup.nearest_cars):
            present = block.setup.first_near_car + _NEAR_ENTRIES * near
            if obs[present, lane]:
                _jolt_place(obs, present + 1, lane, size, noise)
