"""A circuit's sensors by name, in the units of the open field's `Readings`."""

import math
from typing import Any

from carrace_gym.sim.circuit_observation import WALLS, CircuitObs
from carrace_gym.sim.layouts import CIRCUIT_LAYOUTS, ROAD_POINT
from carrace_gym.sim.observation import DIAGONAL, DISTANCE_UNIT
from carrace_gym.sim.readings import SharedReadings


class CircuitReadings(SharedReadings):
    """An observation on a circuit by name, or a batch of them, in the units of `Readings`."""

    layouts = CIRCUIT_LAYOUTS

    @property
    def track_angle(self) -> Any:
        """The angle to the direction in which the road runs here."""
        return self._obs[CircuitObs.TRACK_ANGLE] * math.pi

    @property
    def offset(self) -> Any:
        """The car's place across the road, from -1 at the right wall to 1 at the left."""
        return self._obs[CircuitObs.OFFSET]

    @property
    def walls(self) -> Any:
        """The rangefinders, on the last axis: ahead, and then left and right in turn."""
        return self._rangefinders()[0].T

    @property
    def cars(self) -> Any:
        """The same rays, to the first car in their way."""
        return self._rangefinders()[1].T

    @property
    def road_points(self) -> Any:
        """A row of (ahead, left, width) for each of the option's points, in units of 200 pixels."""
        return self._rows("road_", len(ROAD_POINT))

    def _rangefinders(self) -> Any:
        rays = self._obs[WALLS : WALLS + 2 * self._layout.rangefinders]
        return rays.reshape(2, -1, *rays.shape[1:]) * (DISTANCE_UNIT / DIAGONAL)
