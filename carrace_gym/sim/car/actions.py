"""A car's controls: nine keys, numbered 3 * drive + steer, or two sticks from -1 to 1."""

import math
import reprlib
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.jit.compile import inline

BACKWARD, COAST, FORWARD = range(3)
LEFT, STRAIGHT, RIGHT = range(3)
ACTIONS = 9
DRIVES, STEERS = np.divmod(np.arange(ACTIONS), 3)  # of each action
MIRRORED_ACTIONS = (2, 1, 0, 5, 4, 3, 8, 7, 6)  # each action with left and right exchanged

DRIVE, STEER = range(2)  # the sticks
BY_STICKS = ACTIONS  # in a driver's buffers, in place of a key: its action is in `sticks`
KEY_STICKS = np.stack([DRIVES - COAST, STEERS - STRAIGHT], axis=1).astype(np.float32)

_INT64 = np.dtype(np.int64)
_WHOLE = (np.int64, int)

ActionsName: TypeAlias = Literal["discrete", "continuous"]
Action: TypeAlias = Any  # a key as an int, or the sticks as an array of shape (2,)


@inline
def action_of(drive: int, steer: int) -> int:
    return 3 * drive + steer


def nearest_key(drive: Any, steer: Any) -> Any:
    """For positions of the sticks, as numbers or as arrays."""
    return 4 + 3 * (drive > 0.5) - 3 * (drive < -0.5) + 1 * (steer > 0.5) - 1 * (steer < -0.5)


def keys_of(actions: ArrayLike) -> NDArray[np.int64]:
    """The key of each step, from keys or from rows of (drive, steer)."""
    array = np.asarray(actions)
    return np.asarray(nearest_key(*array.T) if array.ndim == 2 else array)


class ActionSpec(ABC):
    """What an agent may choose. `RaceConfig.ground.actions` gives a race's."""

    name: ClassVar[ActionsName]
    shape: ClassVar[tuple[int, ...]]  # of one action

    @abstractmethod
    def checked(self, action: Any, what: str = "An action") -> Action:
        """One action. Takes numpy's values, and 0-d arrays and tensors too."""

    @abstractmethod
    def checked_batch(self, actions: Any, races: int, what: str = "Actions") -> NDArray[Any]:
        """A plain array with an action a race."""

    def plain(self, action: Any) -> Action:
        """As `checked`, but quick for the usual types, and as an int or a pair of numbers."""
        if type(action) in _WHOLE and 0 <= (key := int(action)) < ACTIONS:
            return key
        return self.checked(action)

    def __reduce__(self) -> str:
        return type(self).__name__.upper()  # there is one of each kind


class Keys(ActionSpec):
    name = "discrete"
    shape = ()
    _allowed = f"a whole number from 0 to {ACTIONS - 1} (3 * drive + steer)"
    _of_pairs = ' A pair (drive, steer) needs actions="continuous".'

    def checked(self, action: Any, what: str = "An action") -> int:
        if getattr(action, "shape", None) == ():
            action = action.item()
        if isinstance(action, int) and not isinstance(action, bool) and 0 <= action < ACTIONS:
            return int(action)
        hint = self._of_pairs if np.asarray(action, object).shape == STICKS.shape else ""
        raise ValueError(f"{what} must be {self._allowed}, not {reprlib.repr(action)}.{hint}")

    def as_array(self, actions: Any, races: int, what: str = "Actions") -> NDArray[np.int64]:
        """Like `checked_batch`, but their range is still to be checked."""
        array = np.asarray(actions)
        if array.dtype is _INT64 and array.shape == (races,) and array.flags.carray:
            return array
        if array.shape != (races,):
            hint = self._of_pairs if array.shape == (races, 2) else ""
            raise ValueError(
                f"{what} must have shape ({races},), one a race, not {array.shape}.{hint}"
            )
        if array.dtype.kind not in "iu":
            raise ValueError(f"{what} must each be {self._allowed}, not of type {array.dtype}.")
        return array.astype(np.int64)

    def checked_batch(self, actions: Any, races: int, what: str = "Actions") -> NDArray[np.int64]:
        array = self.as_array(actions, races, what)
        is_wrong = array.view(np.uint64) >= ACTIONS  # negative ones too
        if is_wrong.any():
            wrong = is_wrong.argmax()
            raise ValueError(
                f"{what} must each be {self._allowed}; entry {wrong} is {array[wrong]}."
            )
        return array


class Sticks(ActionSpec):
    """A key stands for its positions of the sticks. The simulator cuts each off at -1 and 1."""

    name = "continuous"
    shape = (2,)
    _allowed = "two finite numbers, (drive, steer), or a discrete action from 0 to 8"

    def plain(self, action: Any) -> Action:
        try:  # quicker than asking for its type, dtype and shape
            drive, steer = pair = action.tolist()
            if type(drive) is type(steer) is float and -1e30 < drive + steer < 1e30:
                return pair
        except (AttributeError, TypeError, ValueError):
            pass
        return self.checked(action).tolist()

    def checked(self, action: Any, what: str = "An action") -> NDArray[np.float32]:
        array = np.asarray(action, None if hasattr(action, "shape") else object)
        if array.shape == self.shape:
            drive, steer = array.tolist()
            if isinstance(drive, _REAL) and isinstance(steer, _REAL):
                pair = np.array((drive, steer), np.float32)
                if math.isfinite(pair.item(DRIVE) + pair.item(STEER)):
                    return pair
        elif not array.shape and isinstance(key := array.item(), int | np.integer):
            return cast(NDArray[np.float32], KEY_STICKS[KEYS.checked(key, what)])
        raise ValueError(f"{what} must be {self._allowed}, not {reprlib.repr(action)}.")

    def checked_batch(self, actions: Any, races: int, what: str = "Actions") -> NDArray[np.float32]:
        array = np.asarray(actions)
        if array.shape == (races,) and array.dtype.kind in "iu":
            return KEY_STICKS[KEYS.checked_batch(array, races, what)]
        if array.shape != (races, 2) or array.dtype.kind not in "fiu":
            raise ValueError(
                f"{what} must be numbers of shape ({races}, 2), a row of (drive, steer) a race, "
                f"not {array.dtype} of shape {array.shape}."
            )
        sticks = np.array(array, np.float32, order="C")
        if not np.isfinite(sticks).all():
            wrong = np.argwhere(~np.isfinite(sticks))[0, 0]
            raise ValueError(f"{what} must be finite; row {wrong} is {array[wrong]}.")
        return sticks


_REAL = (float, int, np.floating, np.integer)
KEYS, STICKS = Keys(), Sticks()
ACTION_SPECS: dict[str, ActionSpec] = {spec.name: spec for spec in (KEYS, STICKS)}
