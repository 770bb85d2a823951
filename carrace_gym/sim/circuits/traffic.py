"""What a car observes of the other cars on a circuit, and of the obstacles as if they were cars."""

import math
from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import trailing_zeros
from carrace_gym.jit.maths import single
from carrace_gym.sim.car.collision import HALF_DIAGONAL, HALF_LENGTH, HALF_WIDTH, way_to
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.circuits.rangefinders import ray_direction
from carrace_gym.sim.circuits.sensors import NOTHING_IN_RANGE
from carrace_gym.sim.circuits.walls import walk
from carrace_gym.sim.observation.circuit import (
    RANGE,
    WALLS,
    CircuitObs,
)
from carrace_gym.sim.observation.field import (
    DISTANCE_UNIT,
    OTHER,
)
from carrace_gym.sim.observation.sensors import (
    hide,
    locate,
)
from carrace_gym.sim.observation.traffic import (
    bodies_in,
    body_at,
    new_ranking,
    sense_nearest,
    show_first,
)
from carrace_gym.sim.state.blocks import OPPONENT, OWN, Block, Buffers, Car

_BEHIND = 2.0  # a car behind matters as much as one that is this many times as far ahead


@inline
def _slab(start: float, way: float, half: float) -> tuple[float, float]:
    """When a ray enters and leaves the strip from -half to half."""
    middle = -start / way
    spread = half / abs(way)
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


@inline
def _lead(block: Block, car: Car, other: Car, lane: int) -> float:
    """How far the other car is ahead along the road, the shorter way round."""
    lead = other.along[lane] - car.along[lane]
    lap = block.lap[lane]
    return float(lead - lap if lead > lap / 2 else lead + lap if lead < -lap / 2 else lead)


@inline
def _locate_other(block: Block, car: Car, other: Car, buffers: Buffers) -> None:
    locate(buffers, OTHER, car, other.x, other.y, block.lanes)
    unseen = 0
    for lane in range(block.lanes):
        buffers.observation[CircuitObs.OTHER_PRESENT, lane] = other.racing[lane]
        is_unseen = (other.racing[lane] == 0) | (abs(_lead(block, car, other, lane)) > RANGE)
        unseen |= int(is_unseen) << lane
    while unseen:
        hide(buffers.observation, OTHER, trailing_zeros(unseen))
        unseen &= unseen - 1


@inline
def _rank(block: Block, own: int, ranking: Any, furthest: float) -> None:
    for index in range(bodies_in(block)):
        car = block.cars[own]
        other = body_at(block, index)
        if index != own:
            for lane in range(block.lanes):
                lead = _lead(block, car, other, lane)
                seen = (other.racing[lane] > 0) & (abs(lead) <= furthest)
                gap = lead if lead >= 0 else -_BEHIND * lead
                # Any car within range comes before those that are not.
                gap += _BEHIND * RANGE if abs(lead) > RANGE else 0.0
                ranking.gaps[index, lane] = gap if seen else math.inf


def sense_nearest_cars(block: Block, gates: Gates, own: int) -> None:
    ranking = new_ranking()
    if block.any_duel or len(block.obstacles):
        _rank(block, own, ranking, RANGE)
    sense_nearest(block, own, ranking)


@routine
def _rival_of(block: Block, own: int) -> Car:
    ranking = new_ranking()
    _rank(block, own, ranking, math.inf)
    shown = show_first(block, own, ranking)
    for lane in range(block.lanes):
        shown.along[lane] = body_at(block, ranking.first[lane]).along[lane]
    return shown


@inline
def _sense_by_ray(
    block: Block, car: Car, other: Car, ray: int, readings: Any, gates: Gates
) -> None:
    # A ray seldom meets a car: mark the lanes as bits in a vector loop, and then visit only those.
    near = 0
    for lane in range(block.lanes):
        dx, dy = ray_direction(block, car, lane, ray)
        to_x, to_y = way_to(car, other, lane)
        is_on_line = abs(to_x * dy - to_y * dx) <= HALF_DIAGONAL
        is_in_range = abs(to_x * dx + to_y * dy - RANGE / 2) <= RANGE / 2 + HALF_DIAGONAL
        near |= (int(is_on_line & is_in_range) & other.racing[lane]) << lane
    while near:
        lane = trailing_zeros(near)
        dx, dy = ray_direction(block, car, lane, ray)
        reading = single(_range_to(car, other, lane, gates, dx, dy) / DISTANCE_UNIT)
        readings[lane], near = min(readings[lane], reading), near & (near - 1)


def sense_others(block: Block, gates: Gates, own: int) -> None:
    """The entries about the other car that matters most, and the rays to whichever is first."""
    car = block.cars[own]
    buffers = block.buffers[own]
    rays = block.setup.rays
    other = block.cars[OPPONENT if own == OWN else OWN]
    if len(block.shown):
        other = _rival_of(block, own)
    _locate_other(block, car, other, buffers)
    if len(block.obstacles):  # they are not in the race
        for lane in range(block.lanes):
            racing = 0
            for index in range(len(block.cars)):
                racing |= block.cars[index].racing[lane] if index != own else 0
            buffers.observation[CircuitObs.OTHER_PRESENT, lane] = racing
    if own < block.setup.sensed_in_full:
        for ray in range(rays):
            readings = buffers.observation[WALLS + rays + ray]
            for lane in range(block.lanes):
                readings[lane] = NOTHING_IN_RANGE
            for index in range(bodies_in(block)):
                if index != own:
                    _sense_by_ray(block, car, body_at(block, index), ray, readings, gates)
