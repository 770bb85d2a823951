"""What a car observes of itself and of the road, on a circuit."""

from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.maths import clamp, length, single
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.circuits.walls import cast, height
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
from carrace_gym.sim.observation.layouts import ROAD_POINT
from carrace_gym.sim.observation.sensors import (
    distance_entry,
    locate,
    own_frame,
    place_entry,
    sense_motion,
)
from carrace_gym.sim.state.blocks import Block, Buffers, Car

NOTHING_IN_RANGE = single(RANGE / DISTANCE_UNIT)

_ROAD_ENTRIES = len(ROAD_POINT)


@inline
def ray_direction(block: Block, car: Car, lane: int, ray: int) -> tuple[float, float]:
    ahead, left, cos, sin = block.rays[ray, 0], block.rays[ray, 1], car.cos[lane], car.sin[lane]
    return ahead * cos + left * sin, ahead * sin - left * cos


@routine
def sense_road(block: Block, car: Car, buffers: Buffers, gates: Gates) -> None:
    """The entries about the car itself, the waypoints and the walls."""
    obs = buffers.observation
    rays = len(block.rays)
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
            dx, dy = ray_direction(block, car, lane, ray)
            obs[WALLS + ray, lane] = cast(gates, cell, x, y, dx, dy, RANGE)[0] / DISTANCE_UNIT


@routine
def sense_road_points(block: Block, car: Car, obs: Any, gates: Gates) -> None:
    """Evenly spaced points of the middle of the road ahead, each with the road's width there."""
    for lane in range(block.lanes):
        cell = car.cell[lane]
        beyond = car.along[lane] - gates[cell].along
        for point in range(block.setup.road_points):
            beyond += ROAD_POINT_SPACING
            while beyond > gates[cell].span:
                beyond, cell = beyond - gates[cell].span, cell + gates[cell].to_next
            near = gates[cell]
            far = gates[cell + gates[cell].to_next]
            share = beyond / gates[cell].span
            left_x = near.left_x + share * (far.left_x - near.left_x) - car.x[lane]
            left_y = near.left_y + share * (far.left_y - near.left_y) - car.y[lane]
            right_x = near.right_x + share * (far.right_x - near.right_x) - car.x[lane]
            right_y = near.right_y + share * (far.right_y - near.right_y) - car.y[lane]
            ahead, left = own_frame(car, lane, (left_x + right_x) / 2, (left_y + right_y) / 2)
            at = WALLS + 2 * len(block.rays) + _ROAD_ENTRIES * point
            obs[at, lane], obs[at + 1, lane] = place_entry(ahead), place_entry(left)
            obs[at + 2, lane] = distance_entry(length(left_x - right_x, left_y - right_y))
