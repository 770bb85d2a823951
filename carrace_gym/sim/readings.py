"""The readings that both grounds have: an observation's entries by name, in the thesis's units."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.sim.layouts import NEAR_CAR, Layout, checked_observations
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
from carrace_gym.sim.physics import USUAL_PHYSICS


class SharedReadings:
    """The entries that stand in the same places in the open field and on a circuit.

    An observation that options have changed needs its `layout`, which the env's `config` has.
    """

    layouts: tuple[Layout, ...]

    def __init__(self, observation: ArrayLike, layout: Layout | None = None) -> None:
        obs, self._layout = checked_observations(observation, [layout] if layout else self.layouts)
        self._obs = obs.astype(np.float64).T

    @classmethod
    def of_trusted(cls, observation: NDArray[np.float32], layout: Layout) -> Self:
        """Wrap one observation from the simulator, unchecked, since checks would take most time."""
        readings = cls.__new__(cls)
        readings._obs, readings._layout = observation.astype(np.float64), layout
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

    @property
    def nearest_cars(self) -> Any:
        """A row for each of the option's cars, as the observation has it: see `Layout.entries`."""
        return self._rows("near_", len(NEAR_CAR))

    @property
    def physics(self) -> dict[str, Any]:
        """The race's parameters by name, if they are observed."""
        excess = zip(USUAL_PHYSICS.items(), self._obs[self._layout.span("physics_")], strict=False)
        return {name: usual * (1 + entry) for (name, usual), entry in excess}

    def _rows(self, prefix: str, columns: int) -> Any:
        entries = self._obs[self._layout.span(prefix)].T
        return entries.reshape(*entries.shape[:-1], entries.shape[-1] // columns, columns)

    def _angle(self, point: int) -> Any:
        return self._obs[point + ANGLE] * math.pi

    def _distance(self, point: int) -> Any:
        return self._obs[point + DISTANCE] * (DISTANCE_UNIT / DIAGONAL)
