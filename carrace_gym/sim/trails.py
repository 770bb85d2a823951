"""Where the cars have just been, for drawing."""

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.kernels import record_positions

TRAIL_STEPS = 40


class Trails:
    def __init__(self, batch: RaceBatch) -> None:
        self.batch = batch
        self._ring = np.full((batch.count, TRAIL_STEPS, 2, 2), np.nan, np.float32)
        self.record()

    def record(self) -> None:
        """Call after each start and each step."""
        record_positions(self.batch.blocks, self._ring)

    def of(self, race: int, steps: int, car: int) -> NDArray[np.float32]:
        """Rows of (x, y), oldest first, for a race that has had this many steps."""
        slots = np.arange(max(0, steps - TRAIL_STEPS + 1), steps + 1) % TRAIL_STEPS
        points = self._ring[race, slots, car]
        known: NDArray[np.float32] = points[~np.isnan(points[:, 0])]
        return known
