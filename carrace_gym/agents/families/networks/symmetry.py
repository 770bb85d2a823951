"""A view of the observation that is the same for mirrored and turned copies of a situation.

The game has no favoured side, so a network that always sees the waypoint on its left has half as
much to learn. The view adds no information: all of it follows from the observation.
"""

import math

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, kernel
from carrace_gym.jit.intrinsics import (
    TILE,
    Floats,
    put_floats,
    skip_floats,
    stack_floats,
    stack_record,
    transpose_tile,
)
from carrace_gym.jit.maths import TINY, at_most, length, single
from carrace_gym.sim.observation.field import COS, DISTANCE, NEXT, OTHER, SIN, WAYPOINT, Obs
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT
from carrace_gym.sim.state.arrays import SensorRows
from carrace_gym.sim.state.blocks import LANES

FEATURES = 36
_SCRATCH = FEATURES * LANES
_scratch_buffers = stack_record(FIELD_LAYOUT.buffers)
_FAR = single(3)  # distances beyond this all look alike
_SPIN_SCALE = single(4)  # brings the spin to about unit size
_NEAR = single(0.15)  # closeness is a half at this distance


@inline
def is_mirrored(obs: SensorRows, lane: int) -> bool:
    return bool(obs[Obs.WAYPOINT_SIN, lane] < 0)


@inline
def _place(obs: SensorRows, lane: int, point: int, side: float) -> tuple[float, float]:
    distance = at_most(obs[point + DISTANCE, lane], _FAR)
    return distance * obs[point + COS, lane], distance * side * obs[point + SIN, lane]


@inline
def _bearing(obs: SensorRows, lane: int, point: int, side: float) -> tuple[float, ...]:
    distance = at_most(obs[point + DISTANCE, lane], _FAR)
    closeness = _NEAR / (_NEAR + distance)
    return distance, closeness + closeness, obs[point + COS, lane], side * obs[point + SIN, lane]


@inline
def _along(ahead: float, left: float, to_ahead: float, to_left: float) -> tuple[float, float]:
    """The first vector's parts along and across the second."""
    scale = single(1) / (length(to_ahead, to_left) + TINY)
    return (ahead * to_ahead + left * to_left) * scale, (ahead * to_left - left * to_ahead) * scale


@inline
def symmetric_view(obs: SensorRows, lane: int, features: Floats, stride: int) -> None:
    """Write feature i of one lane to `features[i * stride]`."""
    side = single(-1) if is_mirrored(obs, lane) else single(1)
    present = obs[Obs.OTHER_PRESENT, lane]
    goal_x, goal_y = _place(obs, lane, WAYPOINT, side)
    next_x, next_y = _place(obs, lane, NEXT, side)
    other_x, other_y = _place(obs, lane, OTHER, side)
    other_vx, other_vy = obs[Obs.OTHER_SPEED_AHEAD, lane], side * obs[Obs.OTHER_SPEED_LEFT, lane]
    nose_x, nose_y = obs[Obs.OTHER_HEADING_COS, lane], side * obs[Obs.OTHER_HEADING_SIN, lane]
    x, y = obs[Obs.X, lane], obs[Obs.Y, lane]
    cos, sin = obs[Obs.HEADING_COS, lane], obs[Obs.HEADING_SIN, lane]
    _, closeness, other_cos, other_sin = _bearing(obs, lane, OTHER, side)
    other_gap = at_most(obs[Obs.OTHER_TO_WAYPOINT, lane], _FAR)

    own = (
        obs[Obs.SPEED, lane],
        side * _SPIN_SCALE * obs[Obs.SPEED_LEFT, lane],
        side * _SPIN_SCALE * obs[Obs.SPIN, lane],
        x * cos + y * sin,  # where the car is, from the middle of the field
        side * (x * sin - y * cos),
        side * obs[Obs.WAYPOINT_ANGLE, lane] * single(math.pi / 2),
    )
    course = (
        *_bearing(obs, lane, WAYPOINT, side),
        *_bearing(obs, lane, NEXT, side),
        *(goal_x, goal_y, next_x, next_y, length(next_x - goal_x, next_y - goal_y)),
        *_along(next_x - goal_x, next_y - goal_y, goal_x, goal_y),
    )
    opponent = (
        *(single(1), other_x, other_y, other_vx, other_vy),
        *(closeness, other_cos, other_sin),
        other_gap,
        other_gap - at_most(obs[Obs.WAYPOINT_DISTANCE, lane], _FAR),
        length(next_x - other_x, next_y - other_y),
        *_along(other_vx, other_vy, goal_x - other_x, goal_y - other_y),
        *_along(nose_x, nose_y, goal_x - other_x, goal_y - other_y),
    )
    put_floats(features, stride, own + course, single(1))
    put_floats(skip_floats(features, (len(own) + len(course)) * stride), stride, opponent, present)


@kernel
def symmetric_columns(observations: NDArray[np.float32], views: NDArray[np.float32]) -> None:
    """From checked observations (n, entries), fill `views` (FEATURES, n)."""
    # In scratch space of a fixed shape, the loop over lanes runs in vector instructions.
    obs = _scratch_buffers().observation
    features = stack_floats(_SCRATCH)
    for first in range(0, len(observations), LANES):
        lanes = min(LANES, len(observations) - first)
        rows = observations[first:]
        tiled = lanes - lanes % TILE
        for lane in range(0, tiled, TILE):
            for entry in range(0, len(obs), TILE):
                transpose_tile(rows, obs, lane, entry)
        for lane in range(tiled, lanes):
            for entry in range(len(obs)):
                obs[entry, lane] = rows[lane, entry]
        for lane in range(lanes):
            symmetric_view(obs, lane, skip_floats(features, lane), LANES)
        for feature in range(FEATURES):
            row = views[feature, first:]
            for lane in range(lanes):
                row[lane] = features[feature * LANES + lane]


def symmetric_views(observations: NDArray[np.float32]) -> NDArray[np.float32]:
    """The view of each observation in a checked batch: shape (n, FEATURES)."""
    views = np.empty((FEATURES, len(observations)), np.float32)
    symmetric_columns(np.array(observations, np.float32, order="C"), views)
    return np.ascontiguousarray(views.T)
