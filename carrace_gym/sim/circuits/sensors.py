"""Filling a car's observation on a circuit."""

import math
from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.maths import at_most, clamp, cos_sin, single, wrap
from carrace_gym.sim.circuit_observation import (
    RANGE,
    RANGEFINDERS,
    TRACK,
    WALLS,
    CircuitObs,
    ray_angles,
)
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.circuits.walls import cast, height, walk
from carrace_gym.sim.collision import HALF_DIAGONAL, HALF_LENGTH, HALF_WIDTH
from carrace_gym.sim.observation import (
    ANGLE,
    COS,
    DISTANCE_LIMIT,
    DISTANCE_UNIT,
    NEXT,
    OTHER,
    SIN,
    SPEED_LIMIT,
    SPIN_LIMIT,
    WAYPOINT,
)
from carrace_gym.sim.sensors import hide, locate, sense_motion
from carrace_gym.sim.state import NOISE_FIELDS, Block, Buffers, Car
from carrace_gym.sim.streams import normal_pair

NOTHING_IN_RANGE = single(RANGE / DISTANCE_UNIT)

# For each count of rangefinders, each ray's parts ahead and to the left. They are rounded, since
# the last bit of a cosine differs from machine to machine.
_RAYS = np.zeros((max(RANGEFINDERS) + 1, max(RANGEFINDERS), 2))
for _count in RANGEFINDERS:
    _angles = ray_angles(_count)
    _RAYS[_count, :_count] = np.round(np.transpose([np.cos(_angles), np.sin(_angles)]), 12)


@inline
def rangefinders_of(obs: Any) -> int:
    return (len(obs) - WALLS) // 2


@inline
def _ray(car: Car, lane: int, rays: int, ray: int) -> tuple[float, float]:
    ahead, left, cos, sin = _RAYS[rays, ray, 0], _RAYS[rays, ray, 1], car.cos[lane], car.sin[lane]
    return ahead * cos + left * sin, ahead * sin - left * cos


@routine
def sense_road(block: Block, car: Car, buffers: Buffers, gates: Gates) -> None:
    """The entries about the car itself, the waypoints and the walls."""
    obs = buffers.observation
    rays = rangefinders_of(obs)
    for lane in range(block.lanes):
        sense_motion(car, obs, lane)
    locate(buffers, WAYPOINT, car, car.waypoint_x, car.waypoint_y, block.lanes)
    locate(buffers, NEXT, car, car.next_x, car.next_y, block.lanes)
    locate(buffers, TRACK, car, car.ahead_x, car.ahead_y, block.lanes)
    for lane in range(block.lanes):
        x, y, cell = car.x[lane], car.y[lane], car.cell[lane]
        left, right = height(gates[cell].left_wall, x, y), height(gates[cell].right_wall, x, y)
        obs[CircuitObs.OFFSET, lane] = clamp((right - left) / (right + left), 1.0)
        for ray in range(rays):
            dx, dy = _ray(car, lane, rays, ray)
            obs[WALLS + ray, lane] = cast(gates, cell, x, y, dx, dy, RANGE)[0] / DISTANCE_UNIT


@inline
def _slab(start: float, way: float, half: float) -> tuple[float, float]:
    """When a ray enters and leaves the strip from -half to half."""
    middle, spread = -start / way, half / abs(way)
    if way == 0:
        return (-math.inf, math.inf) if abs(start) <= half else (math.inf, -math.inf)
    return middle - spread, middle + spread


@routine
def _range_to(car: Car, other: Car, lane: int, gates: Gates, dx: float, dy: float) -> float:
    """The distance along a ray to the other car, or `RANGE` if the ray does not reach it."""
    x, y, cos, sin = car.x[lane], car.y[lane], other.cos[lane], other.sin[lane]
    from_x, from_y = x - other.x[lane], y - other.y[lane]
    enters, leaves = _slab(from_x * cos + from_y * sin, dx * cos + dy * sin, HALF_LENGTH)
    side_enters, side_leaves = _slab(from_x * sin - from_y * cos, dx * sin - dy * cos, HALF_WIDTH)
    distance = max(enters, side_enters, 0.0)
    if distance > min(leaves, side_leaves, RANGE):
        return RANGE
    share, cell = walk(gates, car.cell[lane], x, y, distance * dx, distance * dy)
    x, y = x + distance * dx, y + distance * dy
    return distance if share == 1 and reaches(gates, cell, x, y, other, lane) else RANGE


@inline
def reaches(gates: Gates, cell: Any, x: float, y: float, other: Car, lane: int) -> bool:
    """Whether the straight way from a point in `cell` to the other car stays on the road."""
    share, cell = walk(gates, cell, x, y, other.x[lane] - x, other.y[lane] - y)
    neighbours = cell, cell + gates[cell].to_next, cell + gates[cell].to_previous
    return share == 1 and other.cell[lane] in neighbours  # it may stand on a gate's very line


@routine
def sense_other(block: Block, car: Car, other: Car, buffers: Buffers, gates: Gates) -> None:
    """The entries about the other car."""
    obs = buffers.observation
    rays = rangefinders_of(obs)
    locate(buffers, OTHER, car, other.x, other.y, block.lanes)
    for lane in range(block.lanes):
        gap = abs(car.along[lane] - other.along[lane])
        if not block.duel[lane] or min(gap, block.lap[lane] - gap) > RANGE:
            hide(obs, OTHER, lane)
        to_x, to_y = other.x[lane] - car.x[lane], other.y[lane] - car.y[lane]
        for ray in range(rays):
            dx, dy = _ray(car, lane, rays, ray)
            near_ray = abs(to_x * dy - to_y * dx) <= HALF_DIAGONAL and block.duel[lane] > 0
            distance = _range_to(car, other, lane, gates, dx, dy) if near_ray else RANGE
            obs[WALLS + rays + ray, lane] = distance / DISTANCE_UNIT


@inline
def _jolt_distance(obs: Any, entry: int, lane: int, error: float, most: float) -> None:
    obs[entry, lane] = at_most(max(obs[entry, lane] + error, 0.0), most)


@inline
def _jolt_bearing(obs: Any, point: int, lane: int, error: float) -> None:
    angle = wrap((obs[point + ANGLE, lane] + error) * math.pi)
    obs[point + ANGLE, lane] = angle * (1 / math.pi)
    obs[point + COS, lane], obs[point + SIN, lane] = cos_sin(angle)


@routine
def add_noise(block: Block, obs: Any, noise: Any) -> None:
    """A race's first noise field is the deviation of every reading, in that entry's own unit."""
    rays = rangefinders_of(obs)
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
