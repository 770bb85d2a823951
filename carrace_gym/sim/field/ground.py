"""A batch of races in the open field."""

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.batch import Lineup, Place, RaceBatch
from carrace_gym.sim.field.waypoints import Geometry
from carrace_gym.sim.rules import RULES


class FieldBatch(RaceBatch):
    """`geometry` has the stored lists of waypoints that its races follow, end to end."""

    def waypoints(self) -> NDArray[np.float64]:
        fields = ("waypoint_x", "waypoint_y", "next_x", "next_y")
        return np.stack([self.column(field) for field in fields], axis=1).reshape(-1, 2, 2)

    def _prepare(self, place: Place, lineup: Lineup) -> None:
        seats = lineup.seats[:, None] ^ np.arange(2)
        grid = [(x, y, 0, 0, heading, 0) for x, y, heading in RULES[self.game.rules].starts]
        states = np.array(grid, np.float64)[seats]
        if lineup.cars is not None and lineup.cars.shape[1] == 1:
            states[:, :1] = lineup.cars
        elif lineup.cars is not None:
            states = np.take_along_axis(lineup.cars, seats[:, :, None], axis=1)
        self._place_cars(place, states)
        self._store_track(place, lineup.waypoints)

    def _store_track(self, place: Place, waypoints: Geometry | None) -> None:
        starts, lengths = self.blocks["track_start"], self.blocks["track_length"]
        lengths[place] = 0
        if waypoints is None:
            return
        # Keep only the lists still in use, so that the table does not grow from race to race.
        in_use = lengths > 0
        old_starts, first_user, track_of = np.unique(
            starts[in_use], return_index=True, return_inverse=True
        )
        sizes = lengths[in_use][first_user]
        kept = [self.geometry[at : at + size] for at, size in zip(old_starts, sizes, strict=True)]
        starts[in_use] = (np.cumsum(sizes) - sizes)[track_of]
        starts[place], lengths[place] = sizes.sum(), len(waypoints)
        self.geometry = np.concatenate([*kept, waypoints])
