"""Showing a model its observations as it saw them in training."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import StateWatch
from carrace_gym.agents.python.adapters import BatchAgent
from carrace_gym.envs.single import CarRaceEnv
from carrace_gym.io import migrations
from carrace_gym.sim.car.actions import ActionSpec
from carrace_gym.sim.config import LONGEST_SKIP
from carrace_gym.sim.observation.field import ANGLE, COS, SIN, WAYPOINT, Obs
from carrace_gym.sim.observation.layouts import (
    Layout,
    checked_observations,
    layout_named,
    layouts_of_width,
)
from carrace_gym.sim.pixels.options import Pixels

_WIDEST_STACK = 100_000  # entries
WRAPPER_ADVICE = (
    "Give a class in its place, whose predict(self, observation) does what the wrapper did and "
    "then calls model.predict. Each race gets an instance of it."
)
_ASSUMED = "no wrapper changed or repeated its actions in training, or changed its observations"

Parts = dict[str, Any]  # a batch of observations: its "pixels", its "sensors", or both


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
        # Flat images have their channels first, and those of the oldest frame before the others.
        flat = np.moveaxis(stack, -1, 2).reshape(len(obs), -1, *obs.shape[1:-1])
        return flat if self.is_flat else stack, stack


@dataclass
class View:
    """What the env gives a model, and the wrappers between the two that change it."""

    layout: Layout
    stack: FrameStack | None = None
    normaliser: Any = None  # a VecNormalize, with the statistics that it has at each moment
    stacks_first: bool = False
    pixels: Pixels | None = None
    is_tried: bool = False  # whether each wrapper that it trained through has been tried

    @property
    def has_sensors(self) -> bool:
        return self.pixels is None or self.pixels.sensors

    def parts_of(self, observation: Any) -> Parts:
        if isinstance(observation, dict):
            return dict(observation)
        return {"pixels" if self.pixels else "sensors": observation}

    def whole(self, parts: Parts) -> Any:
        if self.pixels is None:
            return parts["sensors"]
        return self.pixels.observation(parts["pixels"], parts.get("sensors"))

    def as_batch(self, observation: Any) -> tuple[Parts, bool]:
        """The env's observation or batch, checked; and whether it was a single one."""
        if self.pixels is None:
            sensors = checked_observations(observation, [self.layout])[0]
            return {"sensors": np.atleast_2d(sensors)}, sensors.ndim == 1
        parts = self.parts_of(observation)
        shape = np.shape(parts.get("pixels", ()))
        if shape[-3:] != self.pixels.shape or ("sensors" in parts) != self.has_sensors:
            raise ValueError(f"This model sees only frames. Give pixels={vars(self.pixels)}.")
        is_single = len(shape) == 3
        return {
            k: np.asarray([part] if is_single else part) for k, part in parts.items()
        }, is_single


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
        view = self.view
        earlier, memory = state or (Parts(), None)
        parts, is_single = view.as_batch(observation)
        flags = False if episode_start is None else np.ravel(episode_start).astype(bool)
        starting = np.zeros(len(next(iter(parts.values()))), np.bool_) | flags
        if view.normaliser is not None and not view.stacks_first:
            parts = view.parts_of(view.normaliser.normalize_obs(view.whole(parts)))
        stacks = {}
        if view.stack is not None:
            for name, part in parts.items():
                parts[name], stacks[name] = view.stack(part, earlier.get(name), starting)
        seen = view.whole(parts)
        if view.normaliser is not None and view.stacks_first:
            seen = view.normaliser.normalize_obs(seen)
        actions, memory = self.model.predict(seen, memory, starting, deterministic=deterministic)
        remembers = (view.stack is not None and view.stack.frames > 1) or memory is not None
        self._watch.notice(state, episode_start, remembers)
        return actions[0, ...] if is_single else actions, (stacks, memory) if remembers else None


def model_agent(
    model: Any, view: View, actions: ActionSpec, name: str, made: dict[str, Any]
) -> BatchAgent:
    layouts = (view.layout,) if view.has_sensors else ()
    agent = BatchAgent(ViewedModel(model, view), layouts, actions)
    agent.name, agent.made = name, made
    return agent


def view_of_frames(action_space: Any) -> View | None:
    """That of the env's own frames, if the race on a model's action space has any."""
    race = stated_race(action_space)
    pixels = race.get("settings", {}).get("pixels")
    return View(layout_named(race["layout"]), pixels=Pixels(**pixels)) if pixels else None


def with_stack_of(view: View, shape: tuple[int, ...], dtype: Any, subject: str) -> View:
    """The view of frames that gives a model images of this shape, as Stable-Baselines3 has them."""
    own: Any = view.pixels
    is_flat = len(shape) != 4
    frames = (shape or (0,))[0] // (own.shape[2] if is_flat else 1)
    fitting = (frames * own.shape[2], own.size, own.size), (frames, *own.shape)
    if shape not in fitting or str(dtype) != "uint8":
        raise ValueError(
            f"A wrapper has changed the frames of {subject}: their shape is {shape}, and their "
            f"type {dtype}. The option pixels can make them grey or of another size. Otherwise: "
            f"{WRAPPER_ADVICE}"
        )
    pads_with_first = view.stack.pads_with_first if view.stack else not is_flat
    return dataclasses.replace(view, stack=FrameStack(frames, pads_with_first, is_flat))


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
    made: dict[str, Any] = {"assumed": _ASSUMED}
    if not any(races):
        return made
    race = json.loads(races[0] or races[1])
    made["settings"], length = race["settings"], race["length"]
    made["versions"] = {"carrace-gym": migrations.version_of_race(race)}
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


def check_last_seen(
    parts: Parts, has_lost_statistics: bool, view: View, subject: str, algorithm: str
) -> None:
    """Refuse a model unless the env could have given the last observations that it has kept.

    A model that was loaded with an env has kept none. A zip holds no statistics, and an on-policy
    model shows whether there were some. An off-policy one cannot show that there were none.
    """
    if (
        (not parts and has_lost_statistics and view.has_sensors)
        or ("sensors" in parts and not _are_own_sensors(parts["sensors"], view.layout))
        or ("pixels" in parts and not are_own_frames(parts["pixels"], view.pixels))
    ):
        raise ValueError(
            f"{subject} was trained on changed observations, or does not show that it was not. "
            f"Under VecNormalize: {normalising_advice(algorithm)} Under no wrapper: load it with "
            f"no env, or by {algorithm}.load(path, env=env, force_reset=False). Under another: "
            f"{WRAPPER_ADVICE}"
        )


def are_own_frames(images: Any, pixels: Any) -> bool:
    """The lowest gauge's bar grows to one side, so a corner at the bottom has its background."""
    env = CarRaceEnv(pixels={"grey": pixels.grey})
    background = env.reset(seed=0)[0][-1, 0]
    is_flat = images.ndim == 4
    newest = np.moveaxis(images[:, -len(background) :], 1, -1) if is_flat else images[:, -1]
    return bool((newest[:, -1, [0, -1]] == background).all(-1).any(-1).all())


def _are_own_sensors(observations: Any, layout: Layout) -> bool:
    """Of a stack, the newest alone is looked at, since the others may be blank."""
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


def stated_race(space: Any) -> dict[str, Any]:
    """What one of our envs has noted on its space, or on the stored form of that."""
    race = space.get("race") if isinstance(space, dict) else getattr(space, "race", None)
    return dict(json.loads(race or "{}"))
