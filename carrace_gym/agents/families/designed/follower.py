"""A scripted driver for circuits. It reads only what every circuit's observation begins with."""

import math
from dataclasses import dataclass
from typing import Annotated

from carrace_gym.agents.function_family import FunctionFamily
from carrace_gym.sim.car.actions import BACKWARD, COAST, FORWARD, LEFT, RIGHT, STRAIGHT
from carrace_gym.sim.observation.field import DIAGONAL
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT, CIRCUIT_LAYOUTS
from carrace_gym.sim.observation.readings import Readings
from carrace_gym.validation.checks import between

# Pixels, steps and radians, fitted for progress with no wall contact, alone and in traffic.
_ANTICIPATION, _CENTRING, _DAMPING, _COUNTERSTEER, _SLACK = 0.4, 0.43, 0.33, 0.07, 0.013
_DRIFT_DAMPING = 0.01
_CORNERING, _BRAKING, _SIDEWAYS = 0.168, 0.2, 0.175  # the accelerations that it counts on
_TOWARD_WALLS, _TOWARD_CARS = 0.34, 0.44  # more, since it also steers away from those
_WALL_GAP, _CAR_GAP, _SIDE_GAP = 49.0, 33.0, 7.0  # that it brakes to keep
_ALONGSIDE, _IN_THE_WAY = 26.0, 55.0  # a car this near is given room; one this near its line, too
_LANE, _LANE_GAP = 12.0, 11.0  # how far it moves over, and how far from the wall that leaves it
_CRAWL, _COASTING = 1.9, 0.26
_AT_REST, _SHUNTING = 0.1, 2.3
_STOPPING_ROOM, _STARTING_ROOM, _TURNING_ROOM, _TAIL_ROOM = 22.0, 28.0, 42.0, 18.0


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def _left_of_the_road(seen: Readings, cos: float, sin: float) -> float:
    """How far a vector of the car's own frame goes to the left of the road's direction."""
    return float(sin * seen.track_cos - cos * seen.track_sin)


def _squared_corner_speed(distance: float, aside: float) -> float:
    """On the circle that leaves along the road and meets a point."""
    return _CORNERING * distance * distance / (2 * abs(aside) + 1e-3)


def _is_backing(seen: Readings, room: float, half: float) -> bool:
    """It turns round by shunting. The way that it is moving stands in for a memory."""
    to_the_wall = half * (1 - (seen.offset if seen.track_sin > 0 else -seen.offset))
    tail_room = to_the_wall / max(abs(seen.track_sin), 0.01)
    if seen.speed < -_AT_REST:
        return bool(room < _TURNING_ROOM and tail_room > _TAIL_ROOM)
    if seen.speed < _AT_REST:
        return bool(room < min(_STARTING_ROOM, tail_room))
    return bool(room < _STOPPING_ROOM and seen.speed < _SHUNTING)


def follow(seen: Readings, pace: float) -> int:
    speed = seen.speed
    room = seen.walls[0] * DIAGONAL
    half = seen.mean_width / 2
    side = seen.offset * half
    drift = _left_of_the_road(seen, speed, seen.speed_left)
    near, far = seen.waypoint_distance * DIAGONAL, seen.next_distance * DIAGONAL
    near_aside = side + near * _left_of_the_road(seen, seen.waypoint_cos, seen.waypoint_sin)
    far_aside = side + far * _left_of_the_road(seen, seen.next_cos, seen.next_sin)
    gap = seen.other_distance * DIAGONAL
    other_aside = gap * _left_of_the_road(seen, seen.other_cos, seen.other_sin)

    # Beside another car it leaves the middle, to the side that is free.
    lane = min(max(half - _LANE_GAP, 0.0), _LANE) if gap < _ALONGSIDE else 0.0
    line = -lane if other_aside + 0.6 * side > 0 else lane
    error = seen.track_angle + _ANTICIPATION * _within(near_aside / (near + 1e-3), 1.0)
    error -= _CENTRING * _within((side - line) / half, 1.0) + _DRIFT_DAMPING * drift
    error += _DAMPING * seen.angular_velocity - _COUNTERSTEER * seen.speed_left

    steer = LEFT if error > _SLACK else RIGHT if error < -_SLACK else STRAIGHT
    steer = steer if speed >= 0 else RIGHT - steer
    if _is_backing(seen, room, half):
        return 3 * BACKWARD + steer

    squared = min(
        _squared_corner_speed(near, near_aside),
        _squared_corner_speed(far, far_aside) + 2 * _BRAKING * near,
        2 * _TOWARD_WALLS * max(room - _WALL_GAP, 0.0),
    )
    if drift * drift > 2 * _SIDEWAYS * max(half - _SIDE_GAP - (side if drift > 0 else -side), 0.5):
        squared = 0.0
    if seen.other_cos > 0 and min(abs(other_aside), abs(gap * seen.other_sin)) < _IN_THE_WAY:
        squared = min(squared, 2 * _TOWARD_CARS * max(gap - _CAR_GAP, 0.0))
    wanted = max(pace * math.sqrt(squared), _CRAWL)
    drive = FORWARD if speed < wanted else COAST if speed < wanted + _COASTING else BACKWARD
    return 3 * drive + steer


@dataclass(frozen=True)
class Follower(FunctionFamily):
    """Keeps to the middle, brakes for bends and for the car ahead, moves over for one alongside,
    and shunts away from walls. `pace` scales the speed that it judges safe.
    """

    name = "follower"
    layouts = (*CIRCUIT_LAYOUTS, ANY_CIRCUIT)
    function = staticmethod(follow)
    pace: Annotated[float, between(0, 3)] = 1.0
