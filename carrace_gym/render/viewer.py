"""An env's way to its frames and its window."""

import numpy as np
from numpy.typing import NDArray

from carrace_gym.rollout.rollout import Rollout
from carrace_gym.rollout.scene import scene_of
from carrace_gym.runtime.extras import needs_extra

with needs_extra("render"):
    from carrace_gym.render.painter import Painter
    from carrace_gym.render.window import Window


class Viewer:
    """A copy starts afresh, since pygame objects do not pickle."""

    def __init__(self) -> None:
        self._painter = Painter()
        self._window: Window | None = None

    def __reduce__(self) -> tuple[type["Viewer"], tuple[()]]:
        return Viewer, ()

    def frame(self, rollout: Rollout, race: int) -> NDArray[np.uint8]:
        return self._painter.pixels(scene_of(rollout, race))

    def show(self, rollout: Rollout, race: int, fps: int) -> None:
        if self._window is None:
            self._window = Window()
        if self._window.is_open:
            self._window.show(self._painter.paint(scene_of(rollout, race)), fps)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
