"""The option `pixels`, and the observations that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.validation.checks import between
from carrace_gym.validation.settings import Settings, build

Frames: TypeAlias = NDArray[np.uint8]

MOST_BYTES = 2**31  # of one step's frames


@dataclass(frozen=True)
class Pixels(Settings):
    """The option `pixels` in full. A number stands for its `size`.

    Args:
        size: The side of a frame, from 16 to 256.
        grey: Whether a frame has one channel, in place of red, green and blue.
        sensors: Whether the observation is a dict, of `pixels` and the usual `sensors`.
        view: How much of the ground lies across a frame. The open field is 400 across.
    """

    size: Annotated[int, between(16, 256)] = 64
    grey: bool = False
    sensors: bool = False
    view: Annotated[float, between(40, 4000)] = 360.0

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size, self.size, 1 if self.grey else 3

    def observation(self, frames: Any, sensors: Any) -> Any:
        """Of one car, or of many."""
        return {"pixels": frames, "sensors": sensors} if self.sensors else frames

    def rows(self, frames: Frames, sensors: NDArray[Any]) -> Any:
        """The same as one array with a row a car, for picking rows. `as_observed` unpacks it."""
        if not self.sensors:
            return frames
        parts = self.observation(frames, sensors)
        return np.rec.fromarrays(
            parts.values(), [(k, each.dtype, each.shape[1:]) for k, each in parts.items()]
        )

    def check_room(self, frames: int) -> None:
        if (needed := frames * int(np.prod(self.shape))) > MOST_BYTES:
            raise ValueError(
                f"{frames:,} frames of shape {self.shape} take {needed / 2**30:,.1f} GiB at each "
                f"step, and the most is {MOST_BYTES >> 30} GiB. Take fewer envs, or smaller frames."
            )


PixelsLike: TypeAlias = Pixels | Mapping[str, Any] | int | None


def as_observed(rows: Any) -> Any:
    """A copy of an observation or a batch, with one from `Pixels.rows` as a dict again."""
    names = rows.dtype.names
    return {name: np.array(rows[name]) for name in names} if names else np.array(rows)


def checked_pixels(pixels: PixelsLike) -> Pixels | None:
    if isinstance(pixels, Pixels | None):
        return pixels
    if isinstance(pixels, bool):
        return Pixels() if pixels else None
    return build(Pixels, pixels if isinstance(pixels, Mapping) else {"size": pixels}, "pixels")
