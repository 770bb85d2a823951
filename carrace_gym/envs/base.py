"""What the single, vector and PettingZoo envs have in common."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete, Space
from gymnasium.vector import AutoresetMode

from carrace_gym.render.viewer import Viewer
from carrace_gym.rollout.episodes import Episodes, Snapshot
from carrace_gym.sim.actions import ACTIONS, ActionSpec
from carrace_gym.sim.config import MOST_STEPS, RaceConfig, plain_option, race_config
from carrace_gym.sim.ground import Ground
from carrace_gym.sim.presets import ENVS, FREE_WALLS_IDS
from carrace_gym.sim.rules import CIRCUIT_STEPS, RACE_STEPS, STEPS_PER_SECOND
from carrace_gym.validation.checks import unknown, whole_number

RENDER_MODES = ("human", "rgb_array")
# What `gym.make` adds to the user's arguments.
_ID_DEFAULTS = [
    *(default for preset in ENVS.values() for default in preset.items()),
    *(("max_episode_steps", steps) for steps in (RACE_STEPS, CIRCUIT_STEPS)),
]


def metadata(**more: Any) -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": STEPS_PER_SECOND, **more}


def spaces_of(ground: Ground) -> tuple[Box[np.float32], Space[Any]]:
    """A new observation space and action space."""
    return Box(*ground.layout.bounds, dtype=np.float32), action_space_of(ground.actions)


def action_space_of(actions: ActionSpec) -> Space[Any]:
    return Box(-1, 1, actions.shape, np.float32) if actions.shape else Discrete(ACTIONS)


def checked_limit(steps: int | None, name: str = "max_episode_steps") -> int | None:
    """None, and -1 as in `gym.make`, mean no limit."""
    return None if steps is None or steps == -1 else whole_number(name, steps, least=1)


def env_config(config: Any = None, **options: Any) -> RaceConfig:
    """An env cannot tell its id's defaults from the user's options, so a config stands alone."""
    if config is None:
        return race_config(None, None, **options)
    for name, value in options.items():
        if (name, plain_option(value)) not in _ID_DEFAULTS:
            raise ValueError(f"A config is the whole race. Give config.changed({name}=...) alone.")
    return race_config(config=config)


class RaceEnvBase:
    """Snapshots and drawing, over the `Episodes` that hold all of an env's state."""

    metadata: dict[str, Any]
    render_mode: str | None

    def __init__(self, episodes: Episodes, render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise unknown("render_mode", render_mode, [*RENDER_MODES, "None"])
        self.render_mode, self.metadata = render_mode, dict(self.metadata)
        self._episodes, self._viewer = episodes, Viewer()
        if render_mode is not None:
            episodes.record_trails()

    @property
    def spec(self) -> Any:
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        """Gymnasium stores the arguments as they were given, and Minari needs them as JSON."""
        if spec is not None:
            self._read_earlier_spec(spec)
            spec.kwargs = {
                name: value.value if isinstance(value, AutoresetMode) else plain_option(value)
                for name, value in spec.kwargs.items()
            }
        self._spec = spec

    def _read_earlier_spec(self, spec: Any) -> None:
        """One that 0.2.0 stored, as in a Minari dataset, does not say that its walls are free."""
        if spec.id in FREE_WALLS_IDS and not spec.kwargs.keys() & {"wall_penalty", "config"}:
            self._episodes.set_wall_penalty(0.0)

    @property
    def config(self) -> RaceConfig:
        """The conditions that the env was made with."""
        steps = self._episodes.step_limit
        return self._episodes.config.changed(max_episode_steps=steps and min(steps, MOST_STEPS))

    def snapshot(self) -> Snapshot:
        """The whole state now: cars, clock, random streams, noise, opponents and their memory."""
        return Snapshot(self._running("snapshot").copy())

    def _restore(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"restore takes what snapshot() returned, not {type(snapshot)}.")
        self._episodes = snapshot.in_place_of(self._running("restore"))

    def _running(self, action: str) -> Episodes:
        if not self._episodes.started:
            raise ResetNeeded(f"Call reset() before {action}.")
        return self._episodes

    def _show(self) -> None:
        """Follows each reset and step."""
        if self._episodes.trails is not None:
            self._episodes.record_trails()
        if self.render_mode == "human":
            self._render(0)

    def _render(self, race: int) -> Any:
        if self._running("render").trails is None:
            raise ValueError("To render, make the env with render_mode='rgb_array' or 'human'.")
        if self.render_mode == "human":
            return self._viewer.show(self._episodes.scene(race), self.metadata["render_fps"])
        return self._viewer.frame(self._episodes.scene(race))
