"""Agents that are users' Python code: a function, a class, or an object with `predict`."""

import contextlib
import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import StateWatch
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
from carrace_gym.sim.state.arrays import Observations

_TRIED_BATCHES = 40


def _unguarded(call: Callable[..., Any]) -> Callable[..., Any]:
    return call


def _keeps_its_memory_in_state(value: Any) -> bool:
    """What else a call changes in these is only a cache."""
    is_a_model = type(value).__module__.startswith(("stable_baselines3.", "sb3_contrib."))
    return is_a_model or isinstance(value, Controller | StateWatch)


def _remembers(drive: Callable[[Any], object], code: Any) -> bool:
    return is_changed_by(drive, code, _keeps_its_memory_in_state)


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
        self._findings: dict[tuple[str, str], bool] = {}

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @property
    def layouts(self) -> tuple[Layout, ...]:
        """Those that fit the `observation_space` that it declares. With none, it is shown any."""
        space: Any = getattr(self.code, "observation_space", None)
        shape = getattr(space, "shape", None) or (0,)
        return layouts_of_space(
            shape[-1], getattr(space, "low", None), getattr(space, "high", None)
        )

    @property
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
        return GuardedPolicy(policy, self.guard) if self.guard is not _unguarded else policy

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

    def _found(self, question: str, layout: Layout, trial: Callable[[], bool]) -> bool:
        if (question, layout.name) not in self._findings:
            self._findings[question, layout.name] = self.guard(trial)()
        return self._findings[question, layout.name]

    def _with_code(self, code: Any) -> "PythonAgent":
        twin = type(self)(code)
        twin.name, twin.guard = self.name, self.guard
        return twin


class FunctionAgent(PythonAgent):
    """A function from one car's `Readings` to an action."""

    def _policy(self, layout: Layout, actions: ActionSpec) -> Policy:
        return ReadingsPolicy(self.code, layout, actions)

    def own_copy(self, layout: Layout) -> PythonAgent:
        def drive(function: Any) -> None:
            policy = ReadingsPolicy(function, layout, STICKS)
            for observation in sample_observations(layout):
                with contextlib.suppress(Exception):  # its own races may have no such state
                    policy(observation)

        if self._found("remembers", layout, functools.partial(_remembers, drive, self.code)):
            return self._with_code(independent_copy(self.code))
        return self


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

    def _fits_a_batch(self, layout: Layout) -> bool:
        return len(options_of(self.code)) == len(PREDICT_OPTIONS) and self._found(
            "fits", layout, functools.partial(self._tries_a_batch, layout)
        )

    def _tries_a_batch(self, layout: Layout) -> bool:
        def drive(twin: Any) -> None:
            state = None
            for step, obs in enumerate(np.split(sample_observations(layout), _TRIED_BATCHES)):
                options = {"episode_start": np.full(len(obs), step == 0), "deterministic": True}
                actions, state = twin.predict(obs.copy(), state=state, **options)
                np.reshape(actions, (len(obs), -1))

        try:
            self._findings["remembers", layout.name] = _remembers(drive, self.code)
        except Exception:  # if it fails on one observation too, the race will show that
            return False
        return True

    def takes_batches(self, layout: Layout, in_turn: bool) -> bool:
        fits = self._fits_a_batch(layout)
        return fits and not (in_turn and self._findings["remembers", layout.name])

    def own_copy(self, layout: Layout) -> PythonAgent:
        return self._with_code(independent_copy(self.code))

    def _policy(self, layout: Layout, actions: ActionSpec) -> Policy:
        return PredictPolicy(self.code, actions, as_batch=self._fits_a_batch(layout))

    def batch_actions(
        self, observations: Observations, state: Any, starting: Any, spec: ActionSpec
    ) -> tuple[Any, Any]:
        """Checked actions, and the next state."""
        method = f"{self.name}.predict"

        def call() -> tuple[Any, Any]:
            options = {"state": state, "episode_start": starting, "deterministic": True}
            reply = self.code.predict(as_observed(observations), **options)
            if not isinstance(reply, tuple) or len(reply) != 2:
                raise ValueError(f"{method} must return (actions, state), not {type(reply)}.")
            actions = np.atleast_1d(reply[0])
            return spec.checked_batch(actions, len(observations), f"{method}'s actions"), reply[1]

        answer: tuple[Any, Any] = self.guard(call)()
        return answer

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        if len(options_of(self.code)) < len(PREDICT_OPTIONS):
            return super().predict(observation, state, episode_start)
        options = {"state": state, "episode_start": episode_start, "deterministic": deterministic}
        reply: tuple[Any, Any] = self.guard(self.code.predict)(observation, **options)
        return reply


class BatchAgent(ObjectAgent):
    """One of our own objects, which is known to take batches and so needs no trial."""

    def __init__(self, code: Any, layouts: tuple[Layout, ...], actions: ActionSpec) -> None:
        super().__init__(code)
        self._layouts, self._actions = layouts, actions

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return self._layouts

    @property
    def actions(self) -> ActionSpec:
        return self._actions

    def _fits_a_batch(self, layout: Layout) -> bool:
        return True

    def takes_batches(self, layout: Layout, in_turn: bool) -> bool:
        return True

    def own_copy(self, layout: Layout) -> PythonAgent:
        return self  # its memory is in its state
