"""Showing a model its observations as it saw them in training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import StateWatch
from carrace_gym.agents.python.adapters import ObjectAgent
from carrace_gym.sim.actions import ActionSpec
from carrace_gym.sim.layouts import Layout, checked_observations, layouts_of_width
from carrace_gym.sim.observation import ANGLE, COS, SIN, WAYPOINT, Obs

_WIDEST_STACK = 100_000  # entries
WRAPPER_ADVICE = (
    "Give a class in its place, whose predict(self, observation) does what the wrapper did and "
    "then calls model.predict. Each race gets an instance of it."
)


@dataclass(frozen=True)
class FrameStack:
    frames: int
    pads_with_first: bool = False  # or else with zeros
    is_flat: bool = True

    def __call__(self, obs: Any, stack: Any, starting: NDArray[np.bool_]) -> tuple[Any, Any]:
        """What the model is shown, and the stack to pass in next time."""
        earlier = np.repeat(obs[:, None] * np.float32(self.pads_with_first), self.frames - 1, 1)
        if stack is not None:
            earlier[~starting] = stack[~starting, 1:]
        stack = np.concatenate([earlier, obs[:, None]], axis=1)
        return stack.reshape(len(obs), -1) if self.is_flat else stack, stack


@dataclass
class View:
    """The wrappers between the env and a model that change what the model sees."""

    layout: Layout
    stack: FrameStack | None = None
    normaliser: Any = None  # a VecNormalize, with the statistics that it has at each moment
    stacks_first: bool = False


class ViewedModel:
    """A model's `predict`, for the env's own observations."""

    def __init__(self, model: Any, view: View, actions: ActionSpec) -> None:
        self.actions = actions
        self.model, self.view, self._watch = model, view, StateWatch()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        view, (stack, memory) = self.view, state or (None, None)
        checked = checked_observations(observation, [view.layout])[0]
        obs: Any = np.atleast_2d(checked)
        flags = False if episode_start is None else np.ravel(episode_start).astype(bool)
        starting = np.zeros(len(obs), np.bool_) | flags
        if view.normaliser is not None and not view.stacks_first:
            obs = view.normaliser.normalize_obs(obs)
        if view.stack is not None:
            obs, stack = view.stack(obs, stack, starting)
        if view.normaliser is not None and view.stacks_first:
            obs = view.normaliser.normalize_obs(obs)
        actions, memory = self.model.predict(obs, memory, starting, deterministic=deterministic)
        remembers = stack is not None or memory is not None
        self._watch.notice(state, episode_start, remembers)
        return actions.reshape(checked.shape[:-1] + actions.shape[1:]), (
            stack,
            memory,
        ) if remembers else None


class ModelAgent(ObjectAgent):
    """A `ViewedModel` is known to take batches, so it needs no trial."""

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (self.code.view.layout,)

    @property
    def actions(self) -> ActionSpec:
        return cast(ActionSpec, self.code.actions)

    def _fits_a_batch(self, layout: Layout) -> bool:
        return True

    def takes_batches(self, layout: Layout, in_turn: bool) -> bool:
        return True


def model_agent(
    model: Any, view: View, actions: ActionSpec, name: str, made: dict[str, Any]
) -> ModelAgent:
    agent = ModelAgent(ViewedModel(model, view, actions))
    agent.name, agent.made = name, made
    return agent


def view_by_space(shape: tuple[int, ...], has_bounds: Callable[[Any, Any], bool]) -> View | None:
    """The view whose observation space this is: the env's own, or that of `VecFrameStack`.

    `VecFrameStack` repeats each bound in place, where every other stack repeats them all in turn.
    """
    size = shape[0] if len(shape) == 1 and shape[0] <= _WIDEST_STACK else 0
    for frames in (frames for frames in range(1, size) if size % frames == 0):
        for layout in layouts_of_width(size // frames):
            if has_bounds(*(np.repeat(bound, frames) for bound in layout.bounds)):
                return View(layout, FrameStack(frames) if frames > 1 else None)
    return None


def are_the_envs_own(observations: Any, layout: Layout) -> bool:
    """Whether the newest frame of each is one that the env could have given."""
    obs = np.reshape(observations, (len(observations), -1))[:, -len(layout.entries) :]
    low, high = layout.bounds
    # Each is an angle with its cosine and its sine. A circuit's noise is on each entry alone.
    bearings = [(WAYPOINT + ANGLE, WAYPOINT + COS, WAYPOINT + SIN)]
    bearings += [(Obs.HEADING, Obs.HEADING_COS, Obs.HEADING_SIN)] * ("heading" in layout.entries)
    return bool(((low <= obs) & (obs <= high)).all()) and all(
        np.allclose(np.exp(1j * np.pi * obs[:, angle]), obs[:, cos] + 1j * obs[:, sin], atol=1e-3)
        for angle, cos, sin in bearings
    )


def normalising_advice(algorithm: str) -> str:
    return (
        "Load it with the statistics that you saved beside it: "
        'venv = VecNormalize.load("vecnormalize.pkl", carrace_gym.make_sb3_vec_env()); '
        f'model = {algorithm}.load("model.zip", env=venv). Then pass the model as the agent, or '
        "save from_sb3(model), which needs nothing else."
    )


def changed_observations(subject: str, algorithm: str) -> str:
    return (
        f"{subject} was trained on changed observations, or does not show that it was not. Under "
        f"VecNormalize: {normalising_advice(algorithm)} Under no wrapper: load it with its env, "
        f"{algorithm}.load(path, env=env). Under another: {WRAPPER_ADVICE}"
    )
