"""Showing a model its observations as it saw them in training."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import StateWatch
from carrace_gym.agents.python.adapters import BatchAgent
from carrace_gym.sim.car.actions import ActionSpec
from carrace_gym.sim.config import LONGEST_SKIP
from carrace_gym.sim.observation.field import ANGLE, COS, SIN, WAYPOINT, Obs
from carrace_gym.sim.observation.layouts import (
    Layout,
    checked_observations,
    layout_named,
    layouts_of_width,
)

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
        earlier = np.repeat(obs[:, None] * self.pads_with_first, self.frames - 1, 1)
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

    def __init__(self, model: Any, view: View) -> None:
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


def model_agent(
    model: Any, view: View, actions: ActionSpec, name: str, made: dict[str, Any]
) -> BatchAgent:
    agent = BatchAgent(ViewedModel(model, view), (view.layout,), actions)
    agent.name, agent.made = name, made
    return agent


def view_by_space(
    shape: tuple[int, ...], has_bounds: Callable[[Any, Any], bool], race: Any
) -> View | None:
    """The view whose observation space this is: the env's own, or that of `VecFrameStack`.

    `VecFrameStack` repeats each bound in place, where every other stack repeats them all in turn.
    """
    size = shape[0] if len(shape) == 1 and shape[0] <= _WIDEST_STACK else 0
    stated = [layout_named(json.loads(race)["layout"])] if race else []
    for frames in (frames for frames in range(1, size) if size % frames == 0):
        for layout in (*stated, *layouts_of_width(size // frames)):
            if layout.shape == (size // frames,) and has_bounds(
                *(np.repeat(bound, frames) for bound in layout.bounds)
            ):
                return View(layout, FrameStack(frames) if frames > 1 else None)
    return None


def known_from_spaces(
    races: Sequence[Any], lengths: Sequence[int], episodes_an_env: float, steps_an_env: float
) -> dict[str, Any]:
    """What a model with no env can be told to have trained with, as part of its `made`.

    `races` are those of its two spaces, and `lengths` those of its last episodes. A `doubt` stops
    it from being raced.
    """
    made: dict[str, Any] = {"assumed": "no wrapper changed or repeated its actions in training"}
    if not any(races):
        return made
    race = json.loads(races[0] or races[1])
    made["settings"], length = race["settings"], race["length"]
    if not races[1]:
        made["doubt"] = f"This model's actions went through a wrapper. {WRAPPER_ADVICE}"
    if length and len(set(lengths)) == 1:
        # A monitor may lie outside the wrapper, and count short episodes; or inside, and too many.
        skips = [skip for skip in range(2, LONGEST_SKIP + 1) if -(-length // skip) == lengths[0]]
        if lengths[0] == length and steps_an_env < episodes_an_env * length:
            skips = [max(round(episodes_an_env * length / max(steps_an_env, 1)), 2)]
        for skip in skips[:1]:
            made["doubt"] = (
                f"This model's episodes were shorter than the env's {length} steps, as if a "
                f"wrapper repeated each action about {skip} times. Say how often: load_agent(model,"
                f" frame_skip={skip}), or frame_skip=1 if a time limit cut them short."
            )
    return made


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
        f"VecNormalize: {normalising_advice(algorithm)} Under no wrapper: load it with no env, or "
        f"by {algorithm}.load(path, env=env, force_reset=False). Under another: {WRAPPER_ADVICE}"
    )


def stated_race(space: Any) -> dict[str, Any]:
    """What one of our envs has noted on its space, or on the stored form of that."""
    race = space.get("race") if isinstance(space, dict) else getattr(space, "race", None)
    return dict(json.loads(race or "{}"))
