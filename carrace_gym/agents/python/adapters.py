"""Agents that are users' Python code: a function, a class, or an object with `predict`."""

import contextlib
import copy
import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import ActionArray, Agent, StateWatch
from carrace_gym.agents.python.policies import (
    PREDICT_OPTIONS,
    Guard,
    GuardedPolicy,
    Policy,
    PredictPolicy,
    ReadingsPolicy,
    options_of,
)
from carrace_gym.runtime.copies import independent_copy, is_changed_by
from carrace_gym.sim.car.actions import KEYS, STICKS, ActionSpec
from carrace_gym.sim.functions.samples import sample_observations
from carrace_gym.sim.observation.layouts import (
    USUAL_LAYOUTS,
    Layout,
    checked_observations,
    layouts_of_space,
)
from carrace_gym.sim.pixels.options import as_observed
from carrace_gym.sim.state.arrays import Flags, Observations

_TRIED_BATCHES = 40


def _unguarded(call: Callable[..., Any]) -> Callable[..., Any]:
    return call


def _keeps_its_memory_in_state(value: object) -> bool:
    """What else a call changes in these is only a cache."""
    is_a_model = type(value).__module__.startswith(("stable_baselines3.", "sb3_contrib."))
    return is_a_model or isinstance(value, Controller | StateWatch)


class PythonAgent(ABC):
    """Races run it through a `Policy` for each race, unless it `takes_batches`.

    `guard` wraps each call into the user's code. `made` is as a `Controller`'s.
    """

    def __init__(self, code: Any) -> None:
        self.code = code
        self.name: str = getattr(code, "__name__", type(code).__name__)
        self.guard: Guard = _unguarded
        self.made: dict[str, Any] = {}
        self._watch = StateWatch()
        self._trials: dict[str, bool | None] = {}  # by the name of the layout

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @functools.cached_property
    def layouts(self) -> tuple[Layout, ...]:
        """Those that fit the `observation_space` that it declares. With none, it is shown any."""
        space = getattr(self.code, "observation_space", None)
        shape = getattr(space, "shape", None) or (0,)
        return layouts_of_space(
            shape[-1], getattr(space, "low", None), getattr(space, "high", None)
        )

    @functools.cached_property
    def actions(self) -> ActionSpec:
        """By the `action_space` that it declares. In a continuous race, any agent has sticks."""
        shape = getattr(getattr(self.code, "action_space", None), "shape", None)
        return STICKS if shape == STICKS.shape else KEYS

    def takes_batches(self, layout: Layout, in_turn: bool) -> bool:
        """Whether to give it all races in one call. `in_turn` says if they could take turns."""
        return False

    def own_copy(self, layout: Layout) -> "PythonAgent":
        """The agent for one of several envs that race side by side."""
        return self

    def new_policy(self, layout: Layout, actions: ActionSpec | None = None) -> Policy:
        """A fresh policy, to drive one race, by default with its own kind of `actions`."""
        policy: Policy = self.guard(self._policy)(layout, actions or self.actions)
        return policy if self.guard is _unguarded else GuardedPolicy(policy, self.guard)

    @abstractmethod
    def _policy(self, layout: Layout, actions: ActionSpec) -> Policy: ...

    def _remembers(self, policy: Policy) -> bool:
        return False

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """The state is a policy for each observation."""
        obs, layout = checked_observations(observation, self.layouts or USUAL_LAYOUTS)
        rows = obs.reshape(-1, obs.shape[-1])
        starting = np.broadcast_to(False if episode_start is None else episode_start, len(rows))
        policies = [
            self.new_policy(layout) if state is None or starting[row] else state[row]
            for row in range(len(rows))
        ]
        actions = np.array([policy(row) for policy, row in zip(policies, rows, strict=True)])
        self._watch.notice(state, episode_start, any(map(self._remembers, policies)))
        return actions.reshape(obs.shape[:-1] + self.actions.shape), policies

    def _stays_unchanged(self, layout: Layout, drive: Callable[[Any], None]) -> bool | None:
        """Whether a copy of the code is the same once `drive` has used it, or None if that fails.

        It is tried only once for each layout.
        """

        def trial() -> bool | None:
            try:
                return not is_changed_by(drive, self.code, _keeps_its_memory_in_state)
            except Exception:  # if it fails in a race too, the race will show that
                return None

        if layout.name not in self._trials:
            self._trials[layout.name] = self.guard(trial)()
        return self._trials[layout.name]

    def _independent_twin(self) -> "PythonAgent":
        twin = copy.copy(self)
        twin.code = independent_copy(self.code)
        return twin


class FunctionAgent(PythonAgent):
    """A function from one car's `Readings` to an action."""

    def _policy(self, layout: Layout, actions: ActionSpec) -> Policy:
        return ReadingsPolicy(self.code, layout, actions)

    def own_copy(self, layout: Layout) -> PythonAgent:
        def drive(function: Callable[..., Any]) -> None:
            policy = ReadingsPolicy(function, layout, STICKS)
            for observation in sample_observations(layout):
                with contextlib.suppress(Exception):  # its own races may have no such state
                    policy(observation)

        return self if self._stays_unchanged(layout, drive) else self._independent_twin()


class ClassAgent(PythonAgent):
    """A class with `predict`, or whose instances are functions. Each race has its own instance."""

    def __init__(self, code: type) -> None:
        super().__init__(code)
        if not is_agent_class(code):
            raise TypeError(f"The class {self.name} needs a predict or a __call__ method.")
        try:
            inspect.signature(code).bind()
        except TypeError as error:
            raise TypeError(
                f"Each race makes {self.name}(), which fails: {error}. Give its arguments "
                "defaults, or pass an instance of it."
            ) from None

    def _policy(self, layout: Layout, actions: ActionSpec) -> Policy:
        if hasattr(self.code, "predict"):
            return PredictPolicy(self.code(), actions)
        return ReadingsPolicy(self.code(), layout, actions)

    def _remembers(self, policy: Any) -> bool:
        return bool(getattr(policy.code, "__dict__", True))


def is_agent_class(code: type) -> bool:
    return hasattr(code, "predict") or any("__call__" in vars(base) for base in code.__mro__)


class ObjectAgent(PythonAgent):
    """An object with `predict`. One that keeps its memory in `state` gets all races at once."""

    @functools.cached_property
    def _has_all_options(self) -> bool:
        return options_of(self.code) == PREDICT_OPTIONS

    def takes_batches(self, layout: Layout, in_turn: bool) -> bool:
        def drive(twin: Agent) -> None:
            state = None
            for step, obs in enumerate(np.split(sample_observations(layout), _TRIED_BATCHES)):
                starting = np.full(len(obs), step == 0)
                actions, state = twin.predict(
                    obs.copy(), state=state, episode_start=starting, deterministic=True
                )
                np.reshape(actions, (len(obs), -1))  # fails unless each row has its action

        if not self._has_all_options:
            return False
        is_unchanged = self._stays_unchanged(layout, drive)
        return is_unchanged is not None and (is_unchanged or not in_turn)

    def own_copy(self, layout: Layout) -> PythonAgent:
        return self if self.takes_batches(layout, in_turn=True) else self._independent_twin()

    def _policy(self, layout: Layout, actions: ActionSpec) -> Policy:
        return PredictPolicy(self.code, actions, as_batch=self.takes_batches(layout, in_turn=False))

    def batch_actions(
        self, observations: Observations, state: Any, starting: Flags, spec: ActionSpec
    ) -> tuple[ActionArray, object]:
        """Checked actions, and the next state."""
        method = f"{self.name}.predict"

        def call() -> tuple[ActionArray, object]:
            reply = self.code.predict(
                as_observed(observations), state=state, episode_start=starting, deterministic=True
            )
            if not isinstance(reply, tuple) or len(reply) != 2:
                raise ValueError(f"{method} must return (actions, state), not {type(reply)}.")
            actions, next_state = reply
            what = f"{method}'s actions"
            return spec.checked_batch(np.atleast_1d(actions), len(observations), what), next_state

        answer: tuple[ActionArray, object] = self.guard(call)()
        return answer

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        if not self._has_all_options:
            return super().predict(observation, state, episode_start)
        reply: tuple[Any, Any] = self.guard(self.code.predict)(
            observation, state=state, episode_start=episode_start, deterministic=deterministic
        )
        return reply


class BatchAgent(ObjectAgent):
    """One of our own objects, which is known to take batches and so needs no trial."""

    def __init__(self, code: Agent, layouts: tuple[Layout, ...], actions: ActionSpec) -> None:
        super().__init__(code)
        self.layouts = layouts
        self.actions = actions

    def takes_batches(self, layout: Layout, in_turn: bool) -> bool:
        return True
