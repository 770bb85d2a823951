"""The forms of a user's code that `reproduce speed` has no example of."""

from typing import Any

import numpy as np

from carrace_gym import Obs, Readings


class Stalled:
    """An ending with memory."""

    slow_frames = 0

    def __call__(self, before: Readings, after: Readings) -> bool:
        self.slow_frames = self.slow_frames + 1 if abs(after.speed) < 1 else 0
        return self.slow_frames >= 400


class Smoothing:
    """A driver with memory."""

    def __init__(self) -> None:
        self.angle = 0.0

    def predict(self, observation: Any) -> int:
        self.angle += 0.6 * (observation[Obs.WAYPOINT_ANGLE] - self.angle)
        return 6 if self.angle > 0 else 8


class Batched:
    """A driver that takes all races in one call."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        seen = Readings(observation)
        drive = np.where(seen.speed < 7, 2, 1)
        return 3 * drive + np.where(seen.waypoint_angle > 0, 0, 2), state
