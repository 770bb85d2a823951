"""Collisions between cars, on the original's whole-pixel outlines."""

import math
from collections.abc import Callable
from typing import TypeAlias

from carrace_gym.jit.compile import inline, routine, variant
from carrace_gym.jit.intrinsics import trailing_zeros
from carrace_gym.jit.maths import length
from carrace_gym.sim.state.blocks import MOST_CARS, Block, Car, Geometry

HALF_LENGTH = 10.0
HALF_WIDTH = 5.0
HALF_DIAGONAL = math.sqrt(HALF_LENGTH**2 + HALF_WIDTH**2)
SHOVE = 1.0  # pixels away from the contact point
SPEED_PER_SPIN = 20.0
# The original tests cars up to 50 apart, but a corner is within 11.2 of a truncated centre, and
# truncating two centres brings them under 2.9 closer: further apart than this, they never touch.
REACH = 26.0
AT_AN_OBSTACLE = 1 << MOST_CARS  # in a car's `touching`, after a bit for each car

Point: TypeAlias = tuple[int, int]
Outline: TypeAlias = tuple[Point, Point, Point, Point]


def outline(x: float, y: float, cos: float, sin: float) -> Outline:
    """A car's corners: front left, front right, rear right, rear left."""
    centre_x, centre_y = int(x), int(y)
    nose_x, nose_y = int(HALF_LENGTH * cos), int(HALF_LENGTH * sin)
    left_x, left_y = int(HALF_WIDTH * sin), -int(HALF_WIDTH * cos)
    return (
        (centre_x + nose_x + left_x, centre_y + nose_y + left_y),
        (centre_x + nose_x - left_x, centre_y + nose_y - left_y),
        (centre_x - nose_x - left_x, centre_y - nose_y - left_y),
        (centre_x - nose_x + left_x, centre_y - nose_y + left_y),
    )


_compiled_outline = inline(outline)


@inline
def _corners(car: Car, lane: int) -> Outline:
    return _compiled_outline(car.x[lane], car.y[lane], car.cos[lane], car.sin[lane])


@inline
def _contains(corners: Outline, point: Point) -> bool:
    """Whether an odd number of edges span the point's y and lie strictly to its right."""
    x, y = point
    inside = False
    from_x, from_y = corners[-1]
    for to_x, to_y in corners:
        side = (to_x - from_x) * (y - from_y) - (x - from_x) * (to_y - from_y)
        spans = (from_y <= y) != (to_y <= y)
        inside ^= spans & (side > 0 if to_y > from_y else side < 0)
        from_x, from_y = to_x, to_y
    return inside


@routine
def _first_inside(corners: Outline, other: Outline) -> tuple[int, int, int]:
    """(1, x, y) for the first corner inside the other outline, or zeros."""
    for corner in corners:
        if _contains(other, corner):
            return 1, corner[0], corner[1]
    return 0, 0, 0


@routine
def _rebound(car: Car, lane: int, contact_x: float, contact_y: float, first_touch: bool) -> None:
    away_x, away_y = car.x[lane] - contact_x, car.y[lane] - contact_y
    gap = length(away_x, away_y)
    car.x[lane] += SHOVE * (away_x / gap if gap > 0 else 1.0)
    car.y[lane] += SHOVE * (away_y / gap if gap > 0 else 0.0)
    if not first_touch:
        return
    corners = _corners(car, lane)
    nearest = 0
    least = 0
    for index in range(len(corners)):
        distance = int(length(corners[index][0] - contact_x, corners[index][1] - contact_y))
        if index == 0 or distance < least:
            nearest, least = index, distance
    kick = (length(car.vx[lane], car.vy[lane]) + car.entry_speed[lane]) / SPEED_PER_SPIN
    car.spin[lane] += kick if nearest % 2 else -kick


@routine
def collide(own: Car, opponent: Car, lane: int, first_touch: bool) -> bool:
    own_corners, opponent_corners = _corners(own, lane), _corners(opponent, lane)
    own_hits, own_x, own_y = _first_inside(own_corners, opponent_corners)
    opponent_hits, opponent_x, opponent_y = _first_inside(opponent_corners, own_corners)
    hits = own_hits + opponent_hits
    if hits == 0:
        return False
    own.vx[lane], opponent.vx[lane] = opponent.vx[lane], own.vx[lane]
    own.vy[lane], opponent.vy[lane] = opponent.vy[lane], own.vy[lane]
    contact_x, contact_y = (own_x + opponent_x) / hits, (own_y + opponent_y) / hits
    _rebound(own, lane, contact_x, contact_y, first_touch)
    _rebound(opponent, lane, contact_x, contact_y, first_touch)
    return True


@inline
def way_to(car: Car, other: Car, lane: int) -> tuple[float, float]:
    return other.x[lane] - car.x[lane], other.y[lane] - car.y[lane]


@inline
def distance_to(car: Car, other: Car, lane: int) -> float:
    return length(*way_to(car, other, lane))


@inline
def _within_reach(one: Car, other: Car, lane: int) -> bool:
    x, y = way_to(one, other, lane)
    near = x * x + y * y <= REACH * REACH
    return bool(near & (one.racing[lane] & other.racing[lane] > 0))


def collisions_by(
    name: str, collide_pair: Callable[..., bool]
) -> Callable[[Block, Geometry, int], None]:
    """Make a ground's step of collisions, from one that is like `collide` but takes `geometry`."""

    @inline
    def resolve_lane(block: Block, lane: int, geometry: Geometry) -> None:
        count = len(block.cars)
        # In order of seat, so that the race does not depend on which car is the learner's.
        pole = count - block.seat[lane] if count > 2 else 0
        for later in range(pole + 1, pole + count):
            for earlier in range(pole, later):
                first, second = earlier % count, later % count
                one, other = block.cars[first], block.cars[second]
                is_new = not one.touched[lane] >> second & 1
                if _within_reach(one, other, lane) and collide_pair(
                    one, other, lane, is_new, geometry
                ):
                    one.touching[lane] |= 1 << second
                    other.touching[lane] |= 1 << first

    def resolve_collisions(block: Block, geometry: Geometry, _: int) -> None:
        # Near misses are rare: mark them as bits in vector loops, and then visit only those lanes.
        near = 0
        for index in range(len(block.cars)):
            car = block.cars[index]
            for lane in range(block.lanes):
                car.touched[lane] = car.touching[lane]
                car.touching[lane] &= AT_AN_OBSTACLE
            for earlier in range(index):
                for lane in range(block.lanes):
                    near |= int(_within_reach(car, block.cars[earlier], lane)) << lane
        while near:
            lane = trailing_zeros(near)
            if not block.over[lane]:
                resolve_lane(block, lane, geometry)
            near &= near - 1

    return variant(name, resolve_collisions)
