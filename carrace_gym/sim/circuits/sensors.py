"""What a car observes of itself and of the road, on a circuit."""

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import stack_record
from carrace_gym.jit.maths import clamp, length, single
from carrace_gym.jit.vectors import put_vector
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.circuits.rangefinders import sense_walls
from carrace_gym.sim.circuits.spots import wall_points
from carrace_gym.sim.circuits.walls import gate_of, wall_heights
from carrace_gym.sim.observation.circuit import (
    RANGE,
    ROAD_POINT_SPACING,
    TRACK,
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
from carrace_gym.sim.state.blocks import LANES, Block, lane_fields

NOTHING_IN_RANGE = single(RANGE / DISTANCE_UNIT)

_ROAD_ENTRIES = len(ROAD_POINTS.entries)

_new_heights = stack_record(np.dtype([("heights", np.float64, (LANES, 2))]))
_new_road = stack_record(
    np.dtype(
        [
            *lane_fields(np.float64, "beyond", "x", "y", "cos", "sin"),
            *lane_fields(np.int64, "cell"),
            *((name, np.float64, (LANES, 2)) for name in ("left", "right")),
        ]
    )
)


@routine
def sense_road(block: Block, index: int, gates: Gates) -> None:
    """The entries about the car itself, the waypoints and the walls."""
    car, buffers = block.cars[index], block.buffers[index]
    obs = buffers.observation
    rays = block.setup.rays if index < block.setup.sensed_in_full else 1
    for lane in range(block.lanes):
        sense_motion(car, obs, lane)
    locate(buffers, WAYPOINT, car, car.waypoint_x, car.waypoint_y, block.lanes)
    locate(buffers, NEXT, car, car.next_x, car.next_y, block.lanes)
    locate(buffers, TRACK, car, car.ahead_x, car.ahead_y, block.lanes)
    heights = _new_heights().heights  # so that the second loop vectorises
    for lane in range(block.lanes):
        gate = gate_of(gates, car.cell[lane])
        put_vector(heights[lane], wall_heights(gate, car.x[lane], car.y[lane]))
    for lane in range(block.lanes):
        left, right = heights[lane, 0], heights[lane, 1]
        obs[CircuitObs.OFFSET, lane] = clamp((right - left) / (right + left), 1.0)
    sense_walls(block, index, gates, rays)


def sense_road_points(block: Block, gates: Gates, index: int) -> None:
    """Evenly spaced points of the middle of the road ahead, each with the road's width there."""
    car = block.cars[index]
    obs = block.buffers[index].observation
    road = _new_road()
    lanes = range(np.uintp(block.lanes))
    for lane in lanes:
        road.cell[lane] = car.cell[lane]
        road.beyond[lane] = car.along[lane] - gate_of(gates, car.cell[lane]).along
        # With these halved, a sum of two places is seen as their middle.
        road.cos[lane], road.sin[lane] = car.cos[lane] / 2, car.sin[lane] / 2
        road.x[lane], road.y[lane] = car.x[lane], car.y[lane]
    for point in range(block.setup.road_points):
        for lane in lanes:
            road.cell[lane], road.beyond[lane] = _stride(gates, road.cell[lane], road.beyond[lane])
        for lane in lanes:
            gate = gate_of(gates, road.cell[lane])
            while road.beyond[lane] > gate.span:  # the stride has crossed unusually short cells
                road.beyond[lane] -= gate.span
                road.cell[lane] += gate.to_next
                gate = gate_of(gates, road.cell[lane])
            left_end, right_end = wall_points(gate, road.beyond[lane])
            put_vector(road.left[lane], left_end)
            put_vector(road.right[lane], right_end)
        entries = obs[block.setup.first_road_points + _ROAD_ENTRIES * point :]
        for lane in lanes:
            x, y = road.x[lane], road.y[lane]
            left_x, left_y = road.left[lane, 0] - x, road.left[lane, 1] - y
            right_x, right_y = road.right[lane, 0] - x, road.right[lane, 1] - y
            ahead, left = own_frame(road, lane, left_x + right_x, left_y + right_y)
            entries[0, lane], entries[1, lane] = place_entry(ahead), place_entry(left)
            entries[2, lane] = distance_entry(length(left_x - right_x, left_y - right_y))


@inline
def _stride(gates: Gates, cell: int, beyond: float) -> tuple[int, float]:
    """From a place so far `beyond` a cell's gate to the next road point, with no branch.

    The spans are taken off one by one, since their sum would round otherwise.
    """
    stride = gate_of(gates, cell).stride
    beyond += ROAD_POINT_SPACING
    for step in range(len(stride.sure_spans)):
        beyond -= stride.sure_spans[step]
    further = beyond - stride.last_span
    return cell + stride.to_cell[int(further > 0)], further if further > 0 else beyond
