"""Races that begin anywhere on the circuit, so that a driver learns to recover."""

import math

from carrace_gym.jit.compile import inline, routine
from carrace_gym.sim.car.collision import REACH, distance_to
from carrace_gym.sim.car.motion import face_heading
from carrace_gym.sim.circuits.gates import WAYPOINT_SPACING, Gates
from carrace_gym.sim.circuits.spots import Spot, across, find_place, further, start_line
from carrace_gym.sim.circuits.walls import push_clear
from carrace_gym.sim.state.blocks import Block, Car
from carrace_gym.sim.state.streams import Topic, open_stream, uniform

_FROM_A_WALL = 0.1  # the least share of the width; a car that overlaps a wall is pushed clear
_MOST_TRIES = 200  # only a list of obstacles can fill the road
_NEXT_TRY = 4.0  # pixels further on


@inline
def _in_seat(block: Block, lane: int, seat: int) -> Car:
    return block.cars[(seat - block.seat[lane]) % len(block.cars)]


@routine
def _drop(block: Block, lane: int, seat: int, gates: Gates, spot: Spot) -> bool:
    """Put a car down across the spot. Returns whether it is clear of all that is there so far."""
    car = _in_seat(block, lane, seat)
    share = _FROM_A_WALL + (1 - 2 * _FROM_A_WALL) * uniform(block.start_stream, lane)
    car.x[lane], car.y[lane] = across(gates, spot, share)
    car.cell[lane] = spot.cell
    car.heading[lane] = math.pi * (2 * uniform(block.start_stream, lane) - 1)
    face_heading(car, lane)
    is_clear = push_clear(car, lane, gates)
    for behind in range(seat + 1, len(block.cars)):
        is_clear &= distance_to(car, _in_seat(block, lane, behind), lane) > REACH
    for index in range(block.setup.obstacles):
        obstacle = block.obstacles[index]
        is_clear &= not obstacle.racing[lane] or distance_to(car, obstacle, lane) > REACH
    return is_clear


def scatter_cars(block: Block, gates: Gates, lane: int) -> None:
    """Follows a start from the grid. The seats keep their order, and laps count from seat 0."""
    block.start_stream[lane] = open_stream(block.seed[lane], Topic.SCATTER.value)
    if block.placed[lane] or uniform(block.start_stream, lane) > block.setup.scattered_starts:
        return
    lap = block.lap[lane]
    spot = start_line(gates, block.cars[0].cell[lane], lap)
    spot = further(gates, spot, lap * uniform(block.start_stream, lane))
    for seat in range(len(block.cars) - 1, -1, -1):
        for _ in range(_MOST_TRIES):
            if _drop(block, lane, seat, gates, spot):
                break
            spot = further(gates, spot, _NEXT_TRY)
        find_place(_in_seat(block, lane, seat), lane, gates)
        spot = further(gates, spot, REACH)
    for index in range(len(block.cars)):
        car = block.cars[index]
        car.origin[lane], car.hit_wall[lane] = car.along[lane], 0
        behind = (_in_seat(block, lane, 0).along[lane] - car.along[lane] + REACH) % lap - REACH
        car.head_start[lane] = -behind / WAYPOINT_SPACING
