"""The nine actions: action = 3 * drive + steer."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline

BACKWARD, COAST, FORWARD = range(3)
LEFT, STRAIGHT, RIGHT = range(3)
ACTIONS = 9
DRIVES, STEERS = np.divmod(np.arange(ACTIONS), 3)  # of each action
MIRRORED_ACTIONS = (2, 1, 0, 5, 4, 3, 8, 7, 6)  # each action with left and right exchanged

_ALLOWED = "a whole number from 0 to 8 (3 * drive + steer)"


@inline
def action_of(drive: int, steer: int) -> int:
    return 3 * drive + steer


def checked_action(action: Any, what: str = "An action") -> int:
    """One action as a Python int. Takes numpy integers, and 0-d arrays and tensors too."""
    if getattr(action, "shape", None) == ():
        action = action.item()
    if isinstance(action, int) and not isinstance(action, bool) and 0 <= action < ACTIONS:
        return int(action)
    raise ValueError(f"{what} must be {_ALLOWED}, not {reprlib.repr(action)}.")


def integer_actions(actions: Any, count: int, what: str = "Actions") -> NDArray[np.int64]:
    """A fresh int64 array of `count` entries. Their range is still to be checked."""
    array = np.asarray(actions)
    if array.shape != (count,):
        raise ValueError(f"{what} must have shape ({count},), one a race, not {array.shape}.")
    if array.dtype.kind not in "iu":
        raise ValueError(f"{what} must each be {_ALLOWED}, not of type {array.dtype}.")
    return array.astype(np.int64)


def checked_actions(actions: Any, count: int, what: str = "Actions") -> NDArray[np.int64]:
    array = integer_actions(actions, count, what)
    wrong = np.flatnonzero((array < 0) | (array >= ACTIONS))
    if len(wrong):
        raise ValueError(f"{what} must each be {_ALLOWED}; entry {wrong[0]} is {array[wrong[0]]}.")
    return array
