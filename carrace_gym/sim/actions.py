"""The nine actions: action = 3 * drive + steer."""

import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline

BACKWARD, COAST, FORWARD = range(3)
LEFT, STRAIGHT, RIGHT = range(3)
ACTIONS = 9
DRIVES, STEERS = np.divmod(np.arange(ACTIONS), 3)  # of each action
MIRRORED_ACTIONS = (2, 1, 0, 5, 4, 3, 8, 7, 6)  # each action with left and right exchanged


@inline
def action_of(drive: int, steer: int) -> int:
    return 3 * drive + steer


@dataclass(frozen=True)
class ActionSpec:
    """What an agent may choose: a whole number below `count`."""

    count: int
    meaning: str

    @property
    def _allowed(self) -> str:
        return f"a whole number from 0 to {self.count - 1} ({self.meaning})"

    def checked(self, action: Any, what: str = "An action") -> int:
        """One action as a Python int. Takes numpy integers, and 0-d arrays and tensors too."""
        if getattr(action, "shape", None) == ():
            action = action.item()
        if isinstance(action, int) and not isinstance(action, bool) and 0 <= action < self.count:
            return int(action)
        raise ValueError(f"{what} must be {self._allowed}, not {reprlib.repr(action)}.")

    def as_array(self, actions: Any, races: int, what: str = "Actions") -> NDArray[np.int64]:
        """A plain array with an action a race. Their range is still to be checked."""
        array = np.asarray(actions)
        if array.shape != (races,):
            raise ValueError(f"{what} must have shape ({races},), one a race, not {array.shape}.")
        if array.dtype.kind not in "iu":
            raise ValueError(f"{what} must each be {self._allowed}, not of type {array.dtype}.")
        return array.astype(np.int64, copy=not array.flags.carray)

    def checked_batch(self, actions: Any, races: int, what: str = "Actions") -> NDArray[np.int64]:
        array = self.as_array(actions, races, what)
        for wrong in np.flatnonzero(array.view(np.uint64) >= self.count):  # negative ones too
            raise ValueError(
                f"{what} must each be {self._allowed}; entry {wrong} is {array[wrong]}."
            )
        return array


KEYS = ActionSpec(ACTIONS, "3 * drive + steer")
