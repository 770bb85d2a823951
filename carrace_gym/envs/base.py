"""What the single, vector and PettingZoo envs have in common."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Dict, Discrete, Space
from gymnasium.vector import AutoresetMode

import carrace_gym
from carrace_gym.envs.time_limit import take_over_time_limit
from carrace_gym.io import migrations
from carrace_gym.rollout.episodes import Episodes, OpponentLike
from carrace_gym.rollout.snapshots import Snapshot, restore, snapshot_of
from carrace_gym.sim.car.actions import ACTIONS, ActionSpec
from carrace_gym.sim.config import (
    OPTIONS,
    RaceConfig,
    plain_options,
    race_config,
)
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.functions.records import ROLES
from carrace_gym.sim.presets import ENVS
from carrace_gym.sim.rules import STEPS_PER_SECOND
from carrace_gym.sim.state.arrays import Integers, Numbers
from carrace_gym.validation.checks import unknown, whole_number

if TYPE_CHECKING:
    from carrace_gym.render.viewer import Viewer

RENDER_MODES = ("human", "rgb_array")
BY_PRESET: Any = ...  # as an opponent: the id's own


def metadata(**more: Any) -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": STEPS_PER_SECOND, **more}


def spaces_of(config: RaceConfig) -> tuple[Space[Any], Space[Any]]:
    """A new observation space and action space."""
    seen: Any = Box(*config.layout.bounds, dtype=np.float32)
    if pixels := config.frames:
        seen = pixels.observation(Box(0, 255, pixels.shape, np.uint8), seen)
        seen = Dict(seen) if pixels.sensors else seen
    spaces = seen, action_space_of(config.ground.actions)
    _note_race(spaces, config)
    return spaces


def _note_race(spaces: Iterable[Space[Any]], config: RaceConfig) -> None:
    """Stable-Baselines3 stores a model's spaces and nothing else of its env.

    So each has a `race`, which is JSON text with all that a model must be raced with.
    """
    own = {"observe": config.records(["observe"]).get("observe"), "frame_skip": config.frame_skip}
    if pixels := config.frames:
        own["pixels"] = vars(pixels)
    length = None if config.can_end_early else config.max_episode_steps
    race = {"settings": own, "layout": config.layout.name, "length": length}
    for space in spaces:
        vars(space)["race"] = json.dumps(race | {"version": carrace_gym.__version__}, default=repr)


def action_space_of(actions: ActionSpec) -> Space[Any]:
    return Box(-1, 1, actions.shape, np.float32) if actions.shape else Discrete(ACTIONS)


def checked_limit(steps: int | None, name: str = "max_episode_steps") -> int | None:
    """None, and -1 as in `gym.make`, mean no limit."""
    return None if steps is None or steps == -1 else whole_number(name, steps, least=1)


def episodes_of(
    count: int, preset: str, opponent: OpponentLike, options: Mapping[str, Any], **more: Any
) -> Episodes:
    """An env's arguments are a preset, or a config in its place, and then changes to that."""
    changes = dict(options)
    limit = changes.pop("max_episode_steps", None)  # it may be none, or more than a config allows
    config = race_config(preset, **changes)
    if more.get("equal_terms") and config.seat != 0:
        raise ValueError(
            "The first car has seat 0 and the second seat 1, so this env takes no other seat."
        )
    opponent = ENVS[preset].get("opponent") if opponent is BY_PRESET else opponent
    episodes = Episodes(config, count, opponent, **more)
    if limit is not None:
        episodes.set_length(checked_limit(limit))
    return episodes


class RaceEnvBase:
    """Snapshots and drawing, over the `Episodes` that hold all of an env's state."""

    metadata: dict[str, Any]
    _drives_all_cars = False
    _viewer: "Viewer | None" = None
    render_mode: str | None
    observation_space: Any
    action_space: Any

    def __init__(self, episodes: Episodes, render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise unknown("render_mode", render_mode, [*RENDER_MODES, "None"])
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)
        self._episodes = episodes
        if render_mode is not None:
            episodes.record_trails()

    def _close_window(self) -> None:
        if self._viewer:
            self._viewer.close()

    @property
    def spec(self) -> Any:
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        """Gymnasium stores the arguments as they were given, and Minari needs them as JSON."""
        self._spec = spec
        if spec is None:
            return
        if changes := migrations.changes_for_spec(spec.id, spec.kwargs):
            self._episodes.change(**changes)
        if (limit := take_over_time_limit(spec)) is not None:
            self._episodes.set_length(checked_limit(limit))
            # A subclass's own space has no `race`.
            spaces = self.observation_space, self.action_space
            _note_race([space for space in spaces if hasattr(space, "race")], self.config)
        given = spec.kwargs.keys() & set(ROLES)
        spec.kwargs = {
            name: value.value if isinstance(value, AutoresetMode) else value
            for name, value in (plain_options(spec.kwargs) | self.config.records(given)).items()
            if name != "max_episode_steps"
        }
        spec.max_episode_steps = self._episodes.length
        if spec.max_episode_steps is None:
            spec.kwargs["max_episode_steps"] = -1

    def __setattr__(self, name: str, value: Any) -> None:
        """So `set_attr` and `set_wrapper_attr` either change the races or raise."""
        if name == "opponent":
            self._set_opponent(value, self._episodes.every_race)
        elif name in OPTIONS:
            self._episodes.change(**{name: value})
        else:
            super().__setattr__(name, value)

    def _set_opponent(self, opponent: OpponentLike, races: Integers) -> None:
        if self._drives_all_cars:
            raise AttributeError("Every car of this env is a learner, so it has no opponent.")
        self._episodes.set_opponent(opponent, races)

    @property
    def config(self) -> RaceConfig:
        """The conditions of its races."""
        return self._episodes.config

    @property
    def opponent(self) -> OpponentLike:
        """As it was last given."""
        return self._episodes.opponent

    @property
    def episodes(self) -> Episodes:
        return self._episodes

    def snapshot(self) -> Snapshot:
        """The whole state now: cars, clock, random streams, noise, opponents and their memory."""
        return snapshot_of(self._running("snapshot"))

    def _restore(self, snapshot: Snapshot) -> None:
        restore(self._running("restore"), snapshot)

    def _running(self, action: str) -> Episodes:
        if not self._episodes.started:
            raise ResetNeeded(f"Call reset() before {action}.")
        return self._episodes

    def _of_the_race(self, option: str, read: Callable[[Episodes], Any]) -> Any:
        """Before a reset there is no race. Wrappers read an option before they set it."""
        return read(self._episodes) if self._episodes.started else getattr(self.config, option)

    def _show(self) -> None:
        """Follows each reset and step."""
        if self._episodes.trails is not None:
            self._episodes.record_trails()
        if self.render_mode == "human":
            self._render(0)

    def _render(self, race: int) -> Any:
        if self._running("render").trails is None:
            raise ValueError("To render, make the env with render_mode='rgb_array' or 'human'.")
        if self._viewer is None:
            from carrace_gym.render.viewer import Viewer  # most envs are never drawn

            self._viewer = Viewer()
        if self.render_mode == "human":
            return self._viewer.show(self._episodes, race, self.metadata["render_fps"])
        return self._viewer.frame(self._episodes, race)


class OneRaceEnv(RaceEnvBase):
    """What the single env and the PettingZoo env have in common."""

    @property
    def cars(self) -> Numbers:
        """A copy, a row a car in order of seat: x, y, vx, vy, heading, spin."""
        return cast(Numbers, self._running("reading cars").cars()[0])

    @property
    def obstacles(self) -> Any:
        """A row of (x, y, heading) for each obstacle of the current race."""
        return self._of_the_race("obstacles", lambda races: races.obstacles_of(0))

    @property
    def physics(self) -> Any:
        """The mass, drag, engine, brakes, grip and turning_radius of the current race, by name."""
        return self._of_the_race("physics", lambda races: races.physics_of(0))

    def set_noise(self, noise: NoiseLike) -> None:
        """Set the sensor noise from the next race on. Several learners may each have their own."""
        self._episodes.change(noise=noise)

    def render(self) -> Any:
        return self._render(0)

    def close(self) -> None:
        self._close_window()


def _option(name: str) -> property:
    return property(lambda env: getattr(env.config, name), doc=f"The config's `{name}`.")


# A wrapper passes an attribute on only to an env that has it.
for _name in OPTIONS:
    setattr(RaceEnvBase, _name, _option(_name))
