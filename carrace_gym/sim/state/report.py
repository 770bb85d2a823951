"""What a step, or a reset, says of some cars."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.state.arrays import Flags, Integers, Numbers, Observations, Scores

TERMINATED, TRUNCATED, FILLED_IN = -3, -2, -1  # the last rows of `Report.flags`


class InfoNames(NamedTuple):
    """The part of `STANDING` that a ground's info has, by type. `ALWAYS_IN_INFO` come first."""

    scores: tuple[str, ...]
    counts: tuple[str, ...]
    flags: tuple[str, ...]

    @property
    def all(self) -> tuple[str, ...]:
        return (*self.scores, *self.counts, *self.flags)


@dataclass(slots=True)
class Report:
    """It has an entry for the first car in each race, then one for the second car, and so on.

    `scores`, `counts` and `flags` have a row for each of the ground's `InfoNames`, and an entry is
    a column. They are three arrays and not one a name, since each array costs a step time.
    """

    sensors: Observations
    rewards: Numbers
    scores: Scores
    counts: Integers
    flags: Flags
    frames: NDArray[np.uint8] | None = None  # if the race has pixels

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        """As the kernels take them."""
        return self.sensors, self.rewards, self.scores, self.counts, self.flags

    @property
    def terminated(self) -> Flags:
        return self.flags[TERMINATED]  # type: ignore[no-any-return]

    @property
    def truncated(self) -> Flags:
        return self.flags[TRUNCATED]  # type: ignore[no-any-return]

    @property
    def ended(self) -> Flags:
        return self.terminated | self.truncated

    def info(self, names: InfoNames) -> dict[str, NDArray[Any]]:
        return dict(zip(names.all, (*self.scores, *self.counts, *self.flags), strict=False))

    def only(self, entries: Integers) -> Self:
        """A copy of these entries."""
        return type(self)(
            self.sensors[entries],
            self.rewards[entries],
            self.scores[:, entries],
            self.counts[:, entries],
            self.flags[:, entries],
            None if self.frames is None else self.frames[entries],
        )
