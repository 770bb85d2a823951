"""Showing a model its observations as it saw them in training."""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from gymnasium import Space
from numpy.typing import ArrayLike, NDArray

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
from carrace_gym.sim.pixels.options import Frames, Pixels
from carrace_gym.sim.state.arrays import Flags, Observations

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecNormalize

_WIDEST_STACK = 100_000  # entries
WRAPPER_ADVICE = (
    "Give a class in its place, whose predict(self, observation) does what the wrapper did and "
    "then calls model.predict. Each race gets an instance of it."
)
_ASSUMED = "no wrapper changed or repeated its actions in training, or changed its observations"

Part: TypeAlias = NDArray[np.uint8 | np.float32]  # frames, or sensors
Parts: TypeAlias = dict[str, Any]  # a batch of observations: its "pixels", its "sensors", or both
Memory: TypeAlias = tuple[Parts, object]  # our stacks, and the model's own state
AnySpace: TypeAlias = Space[Any] | Mapping[str, Any]  # a space, or its stored form in a zip


@dataclass(frozen=True)
class FrameStack:
    frames: int
    pads_with_first: bool = False  # or else with zeros
    is_flat: bool = True

    def __call__(self, obs: Part, stack: Part | None, starting: Flags) -> tuple[Part, Part]:
        """What the model is shown, and the stack to pass in next time."""
        padding = obs if self.pads_with_first else np.zeros_like(obs)
        earlier = np.repeat(padding[:, None], self.frames - 1, axis=1)
        if stack is not None:
            earlier[~starting] = stack[~starting, 1:]
        stack = np.concatenate([earlier, obs[:, None]], axis=1)
        if not self.is_flat:
            return stack, stack
        # Flat images have their channels first, and those of the oldest frame before the others.
        return np.moveaxis(stack, -1, 2).reshape(len(obs), -1, *obs.shape[1:-1]), stack


@dataclass
class View:
    """What the env gives a model, and the wrappers between the two that change it."""

    layout: Layout
    stack: FrameStack | None = None
    normaliser: "VecNormalize | None" = None  # with the statistics that it has at each moment
    stacks_first: bool = False
    pixels: Pixels | None = None
    is_tried: bool = False  # whether each wrapper that it trained through has been tried

    @property
    def has_sensors(self) -> bool:
        return self.pixels is None or self.pixels.sensors

    def parts_of(self, observation: object) -> Parts:
        if isinstance(observation, dict):
            return dict(observation)
        return {"pixels" if self.pixels else "sensors": observation}

    def whole(self, parts: Parts) -> Any:
        """The reverse of `parts_of`."""
        if self.pixels is None:
            return parts["sensors"]
        return self.pixels.observation(parts["pixels"], parts.get("sensors"))

    def as_batch(self, observation: ArrayLike | Parts) -> tuple[Parts, bool]:
        """The env's observation or batch, checked; and whether it was a single one."""
        if self.pixels is None:
            sensors, _ = checked_observations(observation, [self.layout])
            return {"sensors": np.atleast_2d(sensors)}, sensors.ndim == 1
        parts = self.parts_of(observation)
        shape = np.shape(parts.get("pixels", ()))
        if shape[-3:] != self.pixels.shape or ("sensors" in parts) != self.has_sensors:
            raise ValueError(f"This model sees only frames. Give pixels={vars(self.pixels)}.")
        is_single = len(shape) == 3
        batch = {name: np.asarray([part] if is_single else part) for name, part in parts.items()}
        return batch, is_single


class Model(Protocol):
    """A Stable-Baselines3 model or policy, or the network that was rebuilt from one."""

    def predict(
        self, observation: Any, state: Any, episode_start: Flags, deterministic: bool
    ) -> tuple[NDArray[np.number], object]: ...


class ViewedModel:
    """A model's `predict`, for the env's own observations."""

    def __init__(self, model: Model, view: View) -> None:
        self.model = model
        self.view = view
        self._watch = StateWatch()

    def predict(
        self,
        observation: ArrayLike | Parts,
        state: Memory | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[NDArray[np.number], Memory | None]:
        view = self.view
        earlier, memory = state or (Parts(), None)
        parts, is_single = view.as_batch(observation)
        count = len(next(iter(parts.values())))
        starting = np.zeros(count, np.bool_)
        if episode_start is not None:
            starting[:] = np.ravel(episode_start)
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
        next_state = (stacks, memory) if remembers else None
        return (actions[0, ...] if is_single else actions), next_state


def model_agent(
    model: Model, view: View, actions: ActionSpec, name: str, made: dict[str, Any]
) -> BatchAgent:
    layouts = (view.layout,) if view.has_sensors else ()
    agent = BatchAgent(ViewedModel(model, view), layouts, actions)
    agent.name = name
    agent.made = made
    return agent


def view_of_frames(action_space: AnySpace) -> View | None:
    """That of the env's own frames, if the race on a model's action space has any."""
    race = stated_race(action_space)
    pixels = race.get("settings", {}).get("pixels")
    return View(layout_named(race["layout"]), pixels=Pixels(**pixels)) if pixels else None


def with_stack_of(view: View, shape: tuple[int, ...], dtype: str, subject: str) -> View:
    """The view of frames that gives a model images of this shape, as Stable-Baselines3 has them."""
    assert view.pixels is not None
    height, width, channels = view.pixels.shape
    is_flat = len(shape) != 4
    if is_flat:
        frames = shape[0] // channels if shape else 0
        fitting: tuple[int, ...] = (frames * channels, height, width)
    else:
        frames = shape[0]
        fitting = (frames, height, width, channels)
    if shape != fitting or dtype != "uint8":
        raise ValueError(
            f"A wrapper has changed the frames of {subject}: their shape is {shape}, and their "
            f"type {dtype}. The option pixels can make them grey or of another size. Otherwise: "
            f"{WRAPPER_ADVICE}"
        )
    pads_with_first = view.stack.pads_with_first if view.stack else not is_flat
    return dataclasses.replace(view, stack=FrameStack(frames, pads_with_first, is_flat))


def view_of_sensors(
    space: AnySpace, shape: tuple[int, ...], arrays: Sequence[bytes], subject: str, algorithm: str
) -> View:
    """The view whose observation space this is: the env's own, or that of `VecFrameStack`.

    The space's bounds are among the `arrays`. `VecFrameStack` repeats each bound in place, where
    every other stack repeats them all in turn.
    """
    race = stated_race(space)
    stated = [layout_named(race["layout"])] if race else []
    entries = shape[0] if len(shape) == 1 and shape[0] <= _WIDEST_STACK else 0
    for frames in range(1, entries):
        width, rest = divmod(entries, frames)
        if rest:
            continue
        for layout in (*stated, *layouts_of_width(width)):
            low, high = np.repeat(layout.bounds, frames, axis=1)
            if layout.shape == (width,) and low.tobytes() in arrays and high.tobytes() in arrays:
                return View(layout, FrameStack(frames) if frames > 1 else None)
    raise ValueError(
        f"{subject} is for another env, or for one under a wrapper: its observations have shape "
        f"{shape}, or other bounds. If they were stacked, pass the model with the env that it was "
        f"trained on, from {algorithm}.load(path, env=env). If another wrapper changed them: "
        f"{WRAPPER_ADVICE}"
    )


def known_from_spaces(
    observation_space: AnySpace,
    action_space: AnySpace,
    lengths: Sequence[int],
    steps: int,
    envs: int,
) -> dict[str, Any]:
    """What a model with no env can be told to have trained with, as part of its `made`.

    `lengths` are those of its last episodes. A `doubt` stops it from being raced.
    """
    made: dict[str, Any] = {"assumed": _ASSUMED}
    race = stated_race(observation_space) or stated_race(action_space)
    if not race:
        return made
    made["settings"] = race["settings"]
    made["versions"] = {"carrace-gym": migrations.version_of_race(race)}
    if not stated_race(action_space):
        made["doubt"] = f"This model's actions went through a wrapper. {WRAPPER_ADVICE}"
    if skip := _apparent_skip(race["length"], lengths, steps, envs):
        made["doubt"] = (
            f"This model's episodes were shorter than the env's {race['length']} steps, as if a "
            f"wrapper repeated each action about {skip} times. Say how often: load_agent(model,"
            f" frame_skip={skip}), or frame_skip=1 if a time limit cut them short."
        )
    return made


def _apparent_skip(length: int | None, lengths: Sequence[int], steps: int, envs: int) -> int | None:
    """How often a wrapper seems to have repeated each action, in races of this `length`."""
    if not length or len(set(lengths)) != 1:
        return None
    # A monitor inside the wrapper counts more frames than the model has taken steps.
    frames = len(lengths) * length
    if lengths[0] == length and steps < frames:
        return max(round(frames / max(steps, envs)), 2)
    # One outside it counts short episodes.
    skips = range(2, LONGEST_SKIP + 1)
    return next((skip for skip in skips if math.ceil(length / skip) == lengths[0]), None)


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
        or (view.pixels and "pixels" in parts and not are_own_frames(parts["pixels"], view.pixels))
    ):
        raise ValueError(
            f"{subject} was trained on changed observations, or does not show that it was not. "
            f"Under VecNormalize: {normalising_advice(algorithm)} Under no wrapper: load it with "
            f"no env, or by {algorithm}.load(path, env=env, force_reset=False). Under another: "
            f"{WRAPPER_ADVICE}"
        )


def are_own_frames(images: Frames, pixels: Pixels) -> bool:
    """The lowest gauge's bar grows to one side, so a corner at the bottom has its background."""
    env = CarRaceEnv(pixels={"grey": pixels.grey})
    frame, _ = env.reset(seed=0)
    background = frame[-1, 0]
    is_flat = images.ndim == 4
    newest = np.moveaxis(images[:, -len(background) :], 1, -1) if is_flat else images[:, -1]
    corners = newest[:, -1, [0, -1]]
    return bool((corners == background).all(-1).any(-1).all())


def _are_own_sensors(observations: Observations, layout: Layout) -> bool:
    """Of a stack, the newest alone is looked at, since the others may be blank."""
    obs = np.reshape(observations, (len(observations), -1))[:, -len(layout.entries) :]
    low, high = layout.bounds
    # Each is an angle with its cosine and its sine. A circuit's noise is on each entry alone.
    bearings = [(WAYPOINT + ANGLE, WAYPOINT + COS, WAYPOINT + SIN)]
    if "heading" in layout.entries:
        bearings.append((Obs.HEADING, Obs.HEADING_COS, Obs.HEADING_SIN))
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


def stated_race(space: AnySpace) -> dict[str, Any]:
    """What one of our envs has noted on its space, or on the stored form of that."""
    race = getattr(space, "race", None) if isinstance(space, Space) else space.get("race")
    return dict(json.loads(race or "{}"))
