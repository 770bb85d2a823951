"""Stable-Baselines3 models that see pixels, as agents."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.agents.interface import StateWatch
from carrace_gym.agents.python.adapters import BatchAgent
from carrace_gym.learn.views import WRAPPER_ADVICE, FrameStack
from carrace_gym.sim.car.actions import ActionSpec
from carrace_gym.sim.observation.layouts import layout_named
from carrace_gym.sim.pixels.frames import Pixels


@dataclass
class PixelModel:
    """A model's `predict`, for the env's own observations. `space` is the model's."""

    model: Any
    pixels: Pixels
    space: Any
    stack: FrameStack

    def __post_init__(self) -> None:
        self._watch = StateWatch()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        parts: Any = observation if isinstance(observation, dict) else {"pixels": observation}
        shape = np.shape(parts.get("pixels"))
        if shape[-3:] != self.pixels.shape or ("sensors" in parts) != self.pixels.sensors:
            raise ValueError(f"This model sees only frames. Give pixels={vars(self.pixels)}.")
        is_single, (stacks, memory) = len(shape) == 3, state or (dict[str, Any](), None)
        starting = np.zeros(1 if is_single else shape[0], np.bool_)
        starting |= False if episode_start is None else np.ravel(episode_start).astype(bool)
        shown, kept = {}, {}
        for name, own in parts.items():
            batch = np.asarray(own)[None] if is_single else np.asarray(own)
            _, kept[name] = self.stack(batch, stacks.get(name), starting)
            wanted = (self.space[name] if self.pixels.sensors else self.space).shape
            shown[name] = _arranged(kept[name], wanted)
        seen = self.pixels.observation(shown["pixels"], shown.get("sensors"))
        actions, memory = self.model.predict(seen, memory, starting, deterministic=deterministic)
        remembers = self.stack.frames > 1 or memory is not None
        self._watch.notice(state, episode_start, remembers)
        return actions[0] if is_single else actions, (kept, memory) if remembers else None


def _arranged(stacks: Any, shape: tuple[int, ...]) -> Any:
    """From (n, frames, ...). An image has its channels first, with the oldest frame's first."""
    is_an_image = stacks.ndim == 5 and len(shape) == 3
    return (np.moveaxis(stacks, -1, 2) if is_an_image else stacks).reshape(len(stacks), *shape)


def pixel_agent(
    model: Any,
    race: dict[str, Any],
    stack: FrameStack | None,
    actions: ActionSpec,
    name: str,
    made: dict[str, Any],
) -> BatchAgent:
    """`race` is that of its action space. With no `stack` known, its shape tells of any."""
    pixels, space = Pixels(**race["settings"]["pixels"]), model.observation_space
    image = getattr(space, "spaces", {}).get("pixels") if pixels.sensors else space
    shape, (size, _, channels) = getattr(image, "shape", None) or (0,), pixels.shape
    frames = shape[0] if len(shape) == 4 else shape[0] // channels
    fits = shape in ((frames, *pixels.shape), (frames * channels, size, size))
    if not fits or getattr(image, "dtype", None) != np.uint8:
        raise ValueError(
            f"{name} sees {space}, so a wrapper has changed its frames. The option pixels can make "
            f"them grey or of another size. Otherwise: {WRAPPER_ADVICE}"
        )
    own = PixelModel(model, pixels, space, stack or FrameStack(frames, len(shape) == 4))
    agent = BatchAgent(own, (layout_named(race["layout"]),) * pixels.sensors, actions)
    agent.name, agent.made = name, made
    return agent
