"""A view of the observation that is the same for mirrored and turned copies of a situation.

The game has no favoured side, so a network that always sees the waypoint on its left has half as
much to learn. The view adds no information: all of it follows from the observation.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.intrinsics import Floats
from carrace_gym.sim.jit import inline, kernel
from carrace_gym.sim.maths import TINY, at_most, length, single
from carrace_gym.sim.observation import COS, DISTANCE, NEXT, OTHER, SIN, WAYPOINT, Obs

FEATURES = 36
_FAR = single(3)  # distances beyond this all look alike
_SPIN_SCALE = single(4)  # brings the spin to about unit size
_NEAR = single(0.15)  # closeness is a half at this distance


@inline
def is_mirrored(seen: Any, lane: int) -> bool:
    return bool(seen[Obs.WAYPOINT_SIN, lane] < 0)


@inline
def _place(seen: Any, lane: int, point: int, side: float) -> tuple[float, float]:
    distance = at_most(seen[point + DISTANCE, lane], _FAR)
    return distance * seen[point + COS, lane], distance * side * seen[point + SIN, lane]


@inline
def _bearing(seen: Any, lane: int, point: int, side: float) -> tuple[float, ...]:
    distance = at_most(seen[point + DISTANCE, lane], _FAR)
    closeness = _NEAR / (_NEAR + distance)
    return distance, closeness + closeness, seen[point + COS, lane], side * seen[point + SIN, lane]


@inline
def _along(ahead: float, left: float, to_ahead: float, to_left: float) -> tuple[float, float]:
    """The first vector's parts along and across the second."""
    scale = single(1) / (length(to_ahead, to_left) + TINY)
    return (ahead * to_ahead + left * to_left) * scale, (ahead * to_left - left * to_ahead) * scale


@inline
def symmetric_view(seen: Any, lane: int, features: Floats) -> None:
    side = single(-1) if is_mirrored(seen, lane) else single(1)
    present = seen[Obs.OTHER_PRESENT, lane]
    goal_x, goal_y = _place(seen, lane, WAYPOINT, side)
    next_x, next_y = _place(seen, lane, NEXT, side)
    other_x, other_y = _place(seen, lane, OTHER, side)
    other_vx, other_vy = seen[Obs.OTHER_SPEED_AHEAD, lane], side * seen[Obs.OTHER_SPEED_LEFT, lane]
    nose_x, nose_y = seen[Obs.OTHER_HEADING_COS, lane], side * seen[Obs.OTHER_HEADING_SIN, lane]
    x, y = seen[Obs.X, lane], seen[Obs.Y, lane]
    cos, sin = seen[Obs.HEADING_COS, lane], seen[Obs.HEADING_SIN, lane]
    _, closeness, other_cos, other_sin = _bearing(seen, lane, OTHER, side)
    other_gap = at_most(seen[Obs.OTHER_TO_WAYPOINT, lane], _FAR)

    own = (
        seen[Obs.SPEED, lane],
        side * _SPIN_SCALE * seen[Obs.SPEED_LEFT, lane],
        side * _SPIN_SCALE * seen[Obs.SPIN, lane],
        x * cos + y * sin,  # where the car is, from the middle of the field
        side * (x * sin - y * cos),
        side * seen[Obs.WAYPOINT_ANGLE, lane] * single(math.pi / 2),
    )
    course = (
        *_bearing(seen, lane, WAYPOINT, side),
        *_bearing(seen, lane, NEXT, side),
        *(goal_x, goal_y, next_x, next_y, length(next_x - goal_x, next_y - goal_y)),
        *_along(next_x - goal_x, next_y - goal_y, goal_x, goal_y),
    )
    rival = (
        *(single(1), other_x, other_y, other_vx, other_vy),
        *(closeness, other_cos, other_sin),
        other_gap,
        other_gap - at_most(seen[Obs.WAYPOINT_DISTANCE, lane], _FAR),
        length(next_x - other_x, next_y - other_y),
        *_along(other_vx, other_vy, goal_x - other_x, goal_y - other_y),
        *_along(nose_x, nose_y, goal_x - other_x, goal_y - other_y),
    )
    for index, value in enumerate(own + course):
        features[index] = value
    for index, value in enumerate(rival):
        features[len(own) + len(course) + index] = present * value


@kernel
def _view_rows(columns: NDArray[np.float32], views: NDArray[np.float32]) -> None:
    for row in range(len(views)):
        symmetric_view(columns, row, views[row])


def symmetric_views(observations: NDArray[np.float32]) -> NDArray[np.float32]:
    """For a checked batch of observations."""
    views = np.empty((len(observations), FEATURES), np.float32)
    _view_rows(np.array(observations, np.float32, order="C").T, views)
    return views
