"""The sensors of the thesis's table 3.1, by name and in its units."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.sim.layouts import FIELD_LAYOUT, Layout, checked_observations
from carrace_gym.sim.observation import (
    ANGLE,
    DIAGONAL,
    DISTANCE,
    DISTANCE_UNIT,
    NEXT,
    OTHER,
    SPEED_UNIT,
    WAYPOINT,
    Obs,
)
from carrace_gym.sim.rules import FIELD_SIZE


class SharedReadings:
    """The entries that stand in the same places in the open field and on a circuit."""

    _layouts: tuple[Layout, ...]

    def __init__(self, observation: ArrayLike) -> None:
        self._obs = checked_observations(observation, self._layouts)[0].astype(np.float64).T

    @classmethod
    def of_trusted(cls, observation: NDArray[np.float32]) -> Self:
        """For one observation from the simulator. The checks would take most of a driver's time."""
        readings = cls.__new__(cls)
        readings._obs = observation.astype(np.float64)
        return readings

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """The observation itself, so that a function which was written for it works too."""
        return self._obs.T.astype(dtype or np.float32)

    def __getitem__(self, index: Any) -> Any:
        return self._obs.T[index].astype(np.float32)

    def __len__(self) -> int:
        return len(self._obs.T)

    @property
    def speed(self) -> Any:
        """Pixels a step along the heading; negative in reverse."""
        return self._obs[Obs.SPEED] * SPEED_UNIT

    @property
    def waypoint_angle(self) -> Any:
        return self._angle(WAYPOINT)

    @property
    def waypoint_distance(self) -> Any:
        return self._distance(WAYPOINT)

    @property
    def next_angle(self) -> Any:
        """To the waypoint after the current one."""
        return self._angle(NEXT)

    @property
    def next_distance(self) -> Any:
        return self._distance(NEXT)

    @property
    def other_angle(self) -> Any:
        return self._angle(OTHER)

    @property
    def other_distance(self) -> Any:
        return self._distance(OTHER)

    @property
    def other_present(self) -> Any:
        return self._obs[Obs.OTHER_PRESENT] > 0

    @property
    def angular_velocity(self) -> Any:
        """Radians a step, rising to the right."""
        return self._obs[Obs.SPIN]

    def _angle(self, point: int) -> Any:
        return self._obs[point + ANGLE] * math.pi

    def _distance(self, point: int) -> Any:
        return self._obs[point + DISTANCE] * (DISTANCE_UNIT / DIAGONAL)


class Readings(SharedReadings):
    """A view of one observation, or of a batch, for people who write drivers.

    Angles are radians in [-pi, pi], positive to the left. Distances are in diagonals of 565
    pixels. Positions are pixels and velocities pixels a step, as (x, y) on the last axis.
    What cannot be seen has angle 0 and distance 1, and its other readings are 0.
    """

    _layouts = (FIELD_LAYOUT,)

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
