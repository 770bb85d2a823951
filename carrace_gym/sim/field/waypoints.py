"""Drawing waypoints and giving points."""

import math

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import trailing_zeros
from carrace_gym.jit.maths import cos_sin
from carrace_gym.sim.engine.race import cars_in, is_moving
from carrace_gym.sim.rules import FIELD_SIZE
from carrace_gym.sim.state.blocks import OWN, Block, Car, Geometry
from carrace_gym.sim.state.streams import uniform

WAYPOINT_RADIUS = 20.0
MARGIN = 30.0
RING_RADIUS = FIELD_SIZE / 3


@inline
def _within_margins(block: Block, lane: int) -> float:
    return MARGIN + (FIELD_SIZE - 2 * MARGIN) * uniform(block.waypoint_stream, lane)


@inline
def _draw(block: Block, lane: int, geometry: Geometry, first: bool) -> tuple[float, float]:
    if block.track_length[lane] > 0:
        row = block.track_start[lane] + block.track_cursor[lane]
        block.track_cursor[lane] = (block.track_cursor[lane] + 1) % block.track_length[lane]
        return geometry[row, 0], geometry[row, 1]
    if not block.setup.ring:
        return _within_margins(block, lane), _within_margins(block, lane)
    if first:
        return FIELD_SIZE / 2, _within_margins(block, lane)
    while True:
        cos, sin = cos_sin(2 * math.pi * uniform(block.waypoint_stream, lane))
        x, y = block.next_x[lane] + RING_RADIUS * cos, block.next_y[lane] + RING_RADIUS * sin
        if MARGIN <= x <= FIELD_SIZE - MARGIN and MARGIN <= y <= FIELD_SIZE - MARGIN:
            return x, y


@routine
def advance_waypoints(block: Block, lane: int, geometry: Geometry, first: bool) -> None:
    """Make the next waypoint current and draw a new next one."""
    block.waypoint_x[lane], block.waypoint_y[lane] = block.next_x[lane], block.next_y[lane]
    block.next_x[lane], block.next_y[lane] = _draw(block, lane, geometry, first)


@inline
def squared_gap(block: Block, car: Car, lane: int) -> float:
    """The squared distance from a car to the current waypoint."""
    x: float = block.waypoint_x[lane] - car.x[lane]
    y: float = block.waypoint_y[lane] - car.y[lane]
    return x * x + y * y


@inline
def _arrived(block: Block, car: Car, lane: int) -> bool:
    return squared_gap(block, car, lane) <= WAYPOINT_RADIUS * WAYPOINT_RADIUS


@routine
def _score_in_turn(block: Block, lane: int, geometry: Geometry) -> None:
    count = len(block.cars)
    first = OWN
    way = 1
    if block.duel[lane]:
        # The coin picks a seat and a way round the seats, so that each pair has even chances, and
        # the race does not depend on which car is the learner's.
        draw = int(2 * count * uniform(block.coin_stream, lane))
        first = 2 * count - 1 - draw // 2 - block.seat[lane]
        way = count - 1 if draw % 2 else 1
    for turn in range(count):
        car = block.cars[(first + way * turn) % count]
        if is_moving(block, car, lane) and _arrived(block, car, lane):
            car.score[lane] += 1
            car.scored[lane] = 1
            advance_waypoints(block, lane, geometry, False)


@routine
def give_points(block: Block, geometry: Geometry) -> None:
    # Arrivals are rare: mark them as bits in vector loops, and then visit only those lanes.
    arrivals = 0
    for lane in range(block.lanes):
        arrivals |= int(_arrived(block, block.cars[OWN], lane)) << lane
    for index in range(1, cars_in(block)):
        car = block.cars[index]
        for lane in range(block.lanes):
            arrivals |= (int(_arrived(block, car, lane)) & car.racing[lane]) << lane

    while arrivals:
        _score_in_turn(block, trailing_zeros(arrivals), geometry)
        arrivals &= arrivals - 1
