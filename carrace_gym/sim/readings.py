"""The readings that both grounds have: an observation's entries by name, in the thesis's units."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.sim.layouts import Layout, checked_observations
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


class SharedReadings:
    """The entries that stand in the same places in the open field and on a circuit."""

    layouts: tuple[Layout, ...]

    def __init__(self, observation: ArrayLike) -> None:
        self._obs = checked_observations(observation, self.layouts)[0].astype(np.float64).T

    @classmethod
    def of_trusted(cls, observation: NDArray[np.float32]) -> Self:
        """Wrap one observation from the simulator, unchecked, since checks would take most time."""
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
        """The angle to the waypoint after the current one."""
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
