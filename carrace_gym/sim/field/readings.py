"""The sensors of the thesis's table 3.1, by name and in its units."""

import math
from typing import Any

import numpy as np

from carrace_gym.sim.layouts import FIELD_LAYOUT
from carrace_gym.sim.observation import (
    DISTANCE,
    DISTANCE_UNIT,
    NEXT,
    OTHER,
    SPEED_UNIT,
    WAYPOINT,
    Obs,
)
from carrace_gym.sim.readings import SharedReadings
from carrace_gym.sim.rules import FIELD_SIZE


class Readings(SharedReadings):
    """An observation in the open field by name: shape (28,), or (n, 28) for a batch.

    Angles are radians in [-pi, pi], positive to the left. Distances are in diagonals of 565
    pixels. Positions are pixels and velocities pixels a step, as (x, y) on the last axis.
    What cannot be seen has angle 0 and distance 1, and its other readings are 0.
    """

    layouts = (FIELD_LAYOUT,)

    @property
    def other_to_waypoint(self) -> Any:
        """The other car's distance to the current waypoint."""
        return self._distance(Obs.OTHER_TO_WAYPOINT)

    @property
    def just_scored(self) -> Any:
        """Whether this car passed a waypoint in the last step."""
        return self._obs[Obs.SCORED] > 0

    @property
    def other_just_passed_waypoint(self) -> Any:
        return self._obs[Obs.OTHER_SCORED] > 0

    @property
    def just_passed_waypoint(self) -> Any:
        """Whether either car did."""
        return self.just_scored | self.other_just_passed_waypoint

    @property
    def position(self) -> Any:
        return self._obs[[Obs.X, Obs.Y]].T * DISTANCE_UNIT + FIELD_SIZE / 2

    @property
    def velocity(self) -> Any:
        return self._to_world(Obs.SPEED, Obs.SPEED_LEFT) * SPEED_UNIT

    @property
    def orientation(self) -> Any:
        """The heading: 0 along +x, and rising to the right (y points down)."""
        return self._obs[Obs.HEADING] * math.pi

    @property
    def direction_of_movement(self) -> Any:
        """Measured like `orientation`; 0 at rest."""
        return _direction(self.velocity)

    @property
    def other_position(self) -> Any:
        return self._position(OTHER, Obs.OTHER_COS, Obs.OTHER_SIN)

    @property
    def other_velocity(self) -> Any:
        return self._to_world(Obs.OTHER_SPEED_AHEAD, Obs.OTHER_SPEED_LEFT) * SPEED_UNIT

    @property
    def other_orientation(self) -> Any:
        return _direction(self._to_world(Obs.OTHER_HEADING_COS, Obs.OTHER_HEADING_SIN))

    @property
    def waypoint_position(self) -> Any:
        return self._position(WAYPOINT, Obs.WAYPOINT_COS, Obs.WAYPOINT_SIN)

    @property
    def next_position(self) -> Any:
        return self._position(NEXT, Obs.NEXT_COS, Obs.NEXT_SIN)

    def _to_world(self, ahead_entry: Obs, left_entry: Obs) -> Any:
        ahead, left = self._obs[ahead_entry], self._obs[left_entry]
        cos, sin = self._obs[Obs.HEADING_COS], self._obs[Obs.HEADING_SIN]
        return np.stack([ahead * cos + left * sin, ahead * sin - left * cos], axis=-1)

    def _position(self, point: int, cos: Obs, sin: Obs) -> Any:
        towards = self._to_world(cos, sin)
        place = self.position + towards * self._obs[point + DISTANCE][..., None] * DISTANCE_UNIT
        return np.where(towards.any(axis=-1, keepdims=True), place, 0.0)


def _direction(vector: Any) -> Any:
    # Adding zero turns -0.0 into 0.0, so that a zero vector has direction 0.
    return np.arctan2(vector[..., 1] + 0.0, vector[..., 0] + 0.0)
