"""What a car observes of itself and of the road, on a circuit."""

from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import stack_record
from carrace_gym.jit.maths import clamp, length, single
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.circuits.walls import cast, gate_of, height
from carrace_gym.sim.observation.circuit import (
    RANGE,
    ROAD_POINT_SPACING,
    TRACK,
    WALLS,
    CircuitObs,
)
from carrace_gym.sim.observation.field import (
    DISTANCE_UNIT,
    NEXT,
    WAYPOINT,
)
from carrace_gym.sim.observation.optional import ROAD_POINTS
from carrace_gym.sim.observation.sensors import (
    distance_entry,
    locate,
    own_frame,
    place_entry,
    sense_motion,
)
from carrace_gym.sim.state.blocks import Block, Car, lane_fields

NOTHING_IN_RANGE = single(RANGE / DISTANCE_UNIT)

_ROAD_ENTRIES = len(ROAD_POINTS.entries)
_USUAL_CELLS = 3  # from one road point to the next

_new_road = stack_record(
    np.dtype(
        [
            *lane_fields(np.float64, "beyond", "left_x", "left_y", "right_x", "right_y"),
            *lane_fields(np.int64, "cell"),
        ]
    )
)


@inline
def ray_direction(block: Block, car: Car, lane: int, ray: int) -> tuple[float, float]:
    ahead, left, cos, sin = block.rays[ray, 0], block.rays[ray, 1], car.cos[lane], car.sin[lane]
    return ahead * cos + left * sin, ahead * sin - left * cos


@routine
def sense_road(block: Block, index: int, gates: Gates) -> None:
    """The entries about the car itself, the waypoints and the walls."""
    car, buffers = block.cars[index], block.buffers[index]
    obs, rays = buffers.observation, block.setup.rays if index < block.setup.sensed_in_full else 1
    for lane in range(block.lanes):
        sense_motion(car, obs, lane)
    locate(buffers, WAYPOINT, car, car.waypoint_x, car.waypoint_y, block.lanes)
    locate(buffers, NEXT, car, car.next_x, car.next_y, block.lanes)
    locate(buffers, TRACK, car, car.ahead_x, car.ahead_y, block.lanes)
    for lane in range(block.lanes):
        x, y, gate = car.x[lane], car.y[lane], gate_of(gates, car.cell[lane])
        left, right = height(gate.left_wall, x, y), height(gate.right_wall, x, y)
        obs[CircuitObs.OFFSET, lane] = clamp((right - left) / (right + left), 1.0)
        for ray in range(rays):
            dx, dy = ray_direction(block, car, lane, ray)
            distance = cast(gates, car.cell[lane], x, y, dx, dy, RANGE)[0]
            obs[WALLS + ray, lane] = distance / DISTANCE_UNIT


def sense_road_points(block: Block, gates: Gates, index: int) -> None:
    """Evenly spaced points of the middle of the road ahead, each with the road's width there."""
    car, obs, road = block.cars[index], block.buffers[index].observation, _new_road()
    for lane in range(block.lanes):
        road.cell[lane] = car.cell[lane]
        road.beyond[lane] = car.along[lane] - gate_of(gates, car.cell[lane]).along
    for point in range(block.setup.road_points):
        for lane in range(block.lanes):
            cell, beyond = road.cell[lane], road.beyond[lane] + ROAD_POINT_SPACING
            for _ in range(_USUAL_CELLS):  # with no branch that the processor must foresee
                cell, beyond = _onward(gates, cell, beyond)
            while beyond > gate_of(gates, cell).span:
                cell, beyond = _onward(gates, cell, beyond)
            road.cell[lane], road.beyond[lane] = cell, beyond
        for lane in range(block.lanes):
            near = gate_of(gates, road.cell[lane])
            far = gate_of(gates, road.cell[lane] + near.to_next)
            share = road.beyond[lane] / near.span
            road.left_x[lane] = near.left_x + share * (far.left_x - near.left_x)
            road.left_y[lane] = near.left_y + share * (far.left_y - near.left_y)
            road.right_x[lane] = near.right_x + share * (far.right_x - near.right_x)
            road.right_y[lane] = near.right_y + share * (far.right_y - near.right_y)
        at = block.setup.first_road_points + _ROAD_ENTRIES * point
        aheads, lefts, widths = obs[at], obs[at + 1], obs[at + 2]
        for lane in range(block.lanes):
            left_x, left_y = road.left_x[lane] - car.x[lane], road.left_y[lane] - car.y[lane]
            right_x, right_y = road.right_x[lane] - car.x[lane], road.right_y[lane] - car.y[lane]
            ahead, left = own_frame(car, lane, (left_x + right_x) / 2, (left_y + right_y) / 2)
            aheads[lane], lefts[lane] = place_entry(ahead), place_entry(left)
            widths[lane] = distance_entry(length(left_x - right_x, left_y - right_y))


@inline
def _onward(gates: Gates, cell: Any, beyond: float) -> tuple[Any, float]:
    """The next cell, if a place so far `beyond` this one's gate lies past it."""
    gate = gate_of(gates, cell)
    is_past = beyond > gate.span
    return cell + gate.to_next * is_past, beyond - gate.span * is_past
