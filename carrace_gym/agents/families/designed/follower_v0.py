"""The opponent of mo-carrace-circuit-v0, and so of the papers' experiments with free walls."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from carrace_gym.agents.function_family import FunctionFamily
from carrace_gym.sim.car.actions import BACKWARD, COAST, FORWARD, LEFT, RIGHT, STRAIGHT
from carrace_gym.sim.observation.field import DIAGONAL
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT, CIRCUIT_LAYOUTS
from carrace_gym.sim.observation.readings import Readings
from carrace_gym.validation.checks import Fraction, between

# Pixels, steps and radians.
_CORNERING, _BRAKING = 0.2, 0.18  # the accelerations that it counts on
_CRAWL = 2.0
_ANTICIPATION, _CENTRING, _DAMPING, _COUNTERSTEER = 0.35, 0.3, 1.5, 0.1
_NOSE_ROOM, _BACKING_ROOM = 24.0, 45.0
_STALLED, _BACKING = 0.5, -0.15


def _squared_corner_speed(seen: Readings, distance: float, cos: float, sin: float) -> float:
    """The squared top speed on the circle that leaves along the road and meets a point."""
    # In float32, as the readings are sensed.
    across = abs(np.float32(sin * seen.track_cos) - np.float32(cos * seen.track_sin))
    return float(_CORNERING * distance * DIAGONAL / (2 * np.float64(across) + 1e-3))


def follow(seen: Readings, pace: float, slack: float) -> int:
    speed = seen.speed
    room = seen.walls[0] * DIAGONAL
    askew = seen.track_angle
    error = askew + _ANTICIPATION * min(max(seen.waypoint_angle - askew, -1.0), 1.0)
    error -= _CENTRING * seen.offset
    error += _DAMPING * seen.angular_velocity
    error -= _COUNTERSTEER * seen.speed_left
    if (speed < _STALLED and room < _NOSE_ROOM) or (speed < _BACKING and room < _BACKING_ROOM):
        return 3 * BACKWARD + (RIGHT if error > 0 else LEFT)
    steer = LEFT if error > np.float32(slack) else RIGHT if error < -np.float32(slack) else STRAIGHT

    squared = min(
        _squared_corner_speed(seen, seen.waypoint_distance, seen.waypoint_cos, seen.waypoint_sin),
        _squared_corner_speed(seen, seen.next_distance, seen.next_cos, seen.next_sin)
        + _BRAKING * seen.waypoint_distance * DIAGONAL,
        2 * _BRAKING * room,
    )
    wanted = max(np.float64(np.float32(pace)) * math.sqrt(squared), _CRAWL)
    return 3 * (FORWARD if speed < wanted else COAST if speed < wanted + 0.4 else BACKWARD) + steer


@dataclass(frozen=True)
class FollowerV0(FunctionFamily):
    """Keeps to the middle of the road. It ignores other cars, and brakes late in tight bends.

    `pace` scales the speed that it judges safe. It steers once it is `slack` radians off its line.
    """

    name = "follower-v0"
    layouts = (*CIRCUIT_LAYOUTS, ANY_CIRCUIT)
    function = staticmethod(follow)
    pace: Annotated[float, between(0, 3)] = 1.0
    slack: Fraction = 0.04
