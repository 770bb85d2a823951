"""The rays to the walls, for all the lanes of a block.

A walk from gate to gate is slow, since the processor cannot foresee where it stops. So a ray first
looks at all the gates of a view at once, in float32, and skips those that it clearly passes. It
walks on from there unless it clearly misses the next. The reading is that of the walk alone.
"""

from typing import Any, TypeAlias

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import stack_record, trailing_zeros
from carrace_gym.jit.maths import single
from carrace_gym.jit.vectors import put_vector, top_bytes, vector_fma, vector_of
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.circuits.walls import distances_in, gate_of, last_cell, nearer
from carrace_gym.sim.observation.circuit import RANGE, WALLS
from carrace_gym.sim.observation.field import DISTANCE_UNIT
from carrace_gym.sim.observation.sensors import own_frame
from carrace_gym.sim.state.blocks import LANES, Block, Car, lane_fields

_Rays: TypeAlias = Any  # the record that `_new_rays` makes

_LATER_LOOKS = 2  # with the first, they usually cover a ray's range
# A lap and this many pixels, which is twice the widest road, are over twice any coordinate.
_BEYOND_LAP = 1000.0
# A look divides that length into so many units. Then float32 errs by about 1 at most, so a ray
# clearly passes or misses a gate if it does so by 2.
_UNITS = 2.0**20
# A look gives a byte for each gate. These are the top bits of the first seven, and of the last.
_IN_TURN = 0x0080_8080_8080_8080
_OTHER_GATE = -(2**63)

_new_rays = stack_record(
    np.dtype(
        [
            # In those units, the car's heading and its place; and the road's way in its own frame.
            *lane_fields(np.float32, "cos", "sin", "ahead", "left", "road_ahead", "road_left"),
            # A point (x, y) is `x * across_x + y * across_y - offset` units to the ray's left.
            *lane_fields(np.float32, "across_x", "across_y", "offset"),
            *lane_fields(np.uint32, "way"),  # which view it looks at; a wrong one only costs time
            *lane_fields(np.int64, "cell"),
            *lane_fields(np.float64, "dx", "dy"),
            ("distances", np.float64, (LANES, 2)),
        ]
    )
)


@inline
def ray_direction(block: Block, car: Car, lane: int, ray: int) -> tuple[float, float]:
    ahead = block.rays[ray, 0]
    left = block.rays[ray, 1]
    cos = car.cos[lane]
    sin = car.sin[lane]
    return ahead * cos + left * sin, ahead * sin - left * cos


@inline
def _take_bearings(block: Block, car: Car, rays: _Rays) -> None:
    for lane in range(block.lanes):
        x, y, scale = car.x[lane], car.y[lane], _UNITS / (block.lap[lane] + _BEYOND_LAP)
        rays.cos[lane], rays.sin[lane] = scale * car.cos[lane], scale * car.sin[lane]
        rays.ahead[lane], rays.left[lane] = own_frame(car, lane, scale * x, scale * y)
        road = own_frame(car, lane, car.ahead_x[lane] - x, car.ahead_y[lane] - y)
        rays.road_ahead[lane], rays.road_left[lane] = road


@inline
def _aim(block: Block, car: Car, rays: _Rays, ray: int) -> None:
    ahead, left = single(block.rays[ray, 0]), single(block.rays[ray, 1])
    for lane in range(block.lanes):
        rays.across_x[lane] = ahead * rays.sin[lane] - left * rays.cos[lane]
        rays.across_y[lane] = -ahead * rays.cos[lane] - left * rays.sin[lane]
        rays.offset[lane] = ahead * rays.left[lane] - left * rays.ahead[lane]
        rays.way[lane] = ahead * rays.road_ahead[lane] + left * rays.road_left[lane] > 0
    for lane in range(block.lanes):
        rays.dx[lane], rays.dy[lane] = ray_direction(block, car, lane, ray)


@inline
def _look(rays: _Rays, lane: int, cell: int, gates: Gates) -> int:
    """Put the ray past the gates that it clearly passes. Returns 0 if it ends there, or else 1."""
    view = gate_of(gates, cell).views[rays.way[lane]]
    across_x, across_y = rays.across_x[lane], rays.across_y[lane]
    # It misses a gate by its distance from the middle, less half of the gate's width as it sees it.
    middles = vector_fma(vector_of(view.x), across_x, vector_of(view.y) * across_y)
    misses = abs(middles - rays.offset[lane])
    misses = vector_fma(-vector_of(view.to_left_x), across_x, misses)
    misses = vector_fma(-vector_of(view.to_left_y), across_y, misses)
    negative = top_bytes(misses)
    clear = negative << 1
    passed, missed = clear & negative, clear & ~negative
    stop = trailing_zeros(~passed & _IN_TURN | _OTHER_GATE)
    rays.cell[lane] = cell + view.to_cell[np.uintp(stop >> 3)]
    return int(not (missed & _IN_TURN) >> stop & (missed & _OTHER_GATE != 0))


@inline
def _find_last_cells(block: Block, car: Car, rays: _Rays, gates: Gates) -> None:
    unfinished = 0  # a bit for each lane
    for lane in range(block.lanes):
        unfinished |= _look(rays, lane, car.cell[lane], gates) << lane
    for _ in range(_LATER_LOOKS):
        waiting = unfinished
        unfinished = 0
        while waiting:
            lane = trailing_zeros(waiting)
            unfinished |= _look(rays, lane, rays.cell[lane], gates) << lane
            waiting &= waiting - 1
    while unfinished:
        lane = trailing_zeros(unfinished)
        x, y, dx, dy = car.x[lane], car.y[lane], rays.dx[lane], rays.dy[lane]
        rays.cell[lane] = last_cell(gates, rays.cell[lane], x, y, dx, dy, RANGE)
        unfinished &= unfinished - 1


@routine
def sense_walls(block: Block, index: int, gates: Gates, count: int) -> None:
    """The readings of a car's first `count` rangefinders."""
    car = block.cars[index]
    obs = block.buffers[index].observation
    rays = _new_rays()
    _take_bearings(block, car, rays)
    for ray in range(count):
        _aim(block, car, rays, ray)
        _find_last_cells(block, car, rays, gates)
        for lane in range(block.lanes):
            x, y, dx, dy = car.x[lane], car.y[lane], rays.dx[lane], rays.dy[lane]
            distances = distances_in(gate_of(gates, rays.cell[lane]), x, y, dx, dy, RANGE)
            put_vector(rays.distances[lane], distances)
        readings = obs[WALLS + ray]
        for lane in range(block.lanes):
            distance = nearer(rays.distances[lane, 0], rays.distances[lane, 1], RANGE)
            readings[lane] = distance / DISTANCE_UNIT
