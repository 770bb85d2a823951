"""Policies: a user's code as a function from one observation to a checked action."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.sim.car.actions import ACTIONS, KEYS, Action, ActionSpec
from carrace_gym.sim.observation.layouts import Layout
from carrace_gym.sim.observation.readings import Readings
from carrace_gym.sim.pixels.options import as_observed
from carrace_gym.sim.state.arrays import Observations

Policy: TypeAlias = Callable[[Observations], Action]  # drives one car through one race
Guard: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

PREDICT_OPTIONS = ("state", "episode_start", "deterministic")


class GuardedPolicy:
    """Unlike the closure that a guard makes, it is copied with a snapshot."""

    def __init__(self, policy: Any, guard: Guard) -> None:
        self.code = policy.code
        self._policy = policy
        self._guard = guard

    def __call__(self, observation: Observations) -> Action:
        return self._guard(self._policy)(observation)


class ReadingsPolicy:
    """Calls a function with the readings of each observation."""

    def __init__(
        self, code: Callable[[Readings], Action], layout: Layout, actions: ActionSpec
    ) -> None:
        self.code = code
        self._actions = actions
        self._view = Readings.maker(layout, has_info=False)

    def __deepcopy__(self, memo: dict[int, Any]) -> "ReadingsPolicy":
        twin = copy.copy(self)
        # From Python 3.14, `deepcopy` no longer looks in the memo for a function.
        is_replaced = id(self.code) in memo
        twin.code = memo[id(self.code)] if is_replaced else copy.deepcopy(self.code, memo)
        return twin

    def __call__(self, observation: Observations) -> Action:
        action = self.code(self._view(observation.tolist()))
        if type(action) is int and 0 <= action < ACTIONS and self._actions is KEYS:
            return action  # the usual case, which needs no name for an error
        name = getattr(self.code, "__name__", "The agent")
        return self._actions.checked(action, f"{name}'s action")


class PredictPolicy:
    """Calls `predict` as a plain loop does, with those of its usual options that it takes."""

    def __init__(self, code: Any, actions: ActionSpec, as_batch: bool = False) -> None:
        self.code = code
        self._actions = actions
        self._as_batch = as_batch
        self._what = f"{type(code).__name__}.predict's action"
        usual = {"state": None, "episode_start": np.ones(1, np.bool_), "deterministic": True}
        self._options = {name: usual[name] for name in options_of(code)}

    def __call__(self, observation: Observations) -> Action:
        options = self._options
        if self._as_batch:
            observation = np.asarray(observation)[None]
        reply = self.code.predict(as_observed(observation), **options)
        action, state = reply if isinstance(reply, tuple) and len(reply) == 2 else (reply, None)
        if "state" in options:
            options["state"] = state
        if "episode_start" in options:
            options["episode_start"] = np.zeros(1, np.bool_)
        is_batch_of_one = getattr(action, "shape", ())[:1] == (1,)
        return self._actions.checked(action[0] if is_batch_of_one else action, self._what)


def options_of(code: Any) -> tuple[str, ...]:
    """The options of Stable-Baselines3's `predict` that this object's takes."""
    taken = inspect.signature(code.predict).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())
    return tuple(name for name in PREDICT_OPTIONS if takes_any or name in taken)
