"""What the single, vector and PettingZoo envs have in common."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from carrace_gym.io.paths import as_path
from carrace_gym.render.viewer import Viewer
from carrace_gym.rollout.episodes import Races, Snapshot
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.loading import plain_circuit
from carrace_gym.sim.config import MOST_STEPS, RaceConfig
from carrace_gym.sim.field.noise import Noise
from carrace_gym.sim.field.tracks import Track
from carrace_gym.sim.rules import STEPS_PER_SECOND
from carrace_gym.sim.trails import Trails
from carrace_gym.validation.checks import unknown, whole_number

RENDER_MODES = ("human", "rgb_array")


def metadata(**more: Any) -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": STEPS_PER_SECOND, **more}


def checked_limit(steps: int | None, name: str = "max_episode_steps") -> int | None:
    """None, and -1 as in `gym.make`, mean no limit."""
    if steps is None or steps == -1:
        return None
    return whole_number(name, steps, least=1)


def _plain(argument: Any) -> Any:
    """What gives the same env, in JSON's types. An agent that is an object stays as it is."""
    if isinstance(argument, np.ndarray | np.generic):
        return argument.tolist()
    if isinstance(argument, list | tuple):
        return [_plain(each) for each in argument]
    if isinstance(argument, Mapping | Noise):
        fields = vars(argument) if isinstance(argument, Noise) else argument
        return {name: _plain(each) for name, each in fields.items()}
    if isinstance(argument, Circuit):
        return plain_circuit(argument)
    if isinstance(argument, Track):
        return _plain(argument.points)
    if isinstance(argument, AutoresetMode):
        return argument.value
    return as_path(argument) if isinstance(argument, os.PathLike) else argument


class RaceShell:
    """Snapshots and drawing, over the `Races` that hold all of an env's state."""

    metadata: dict[str, Any]
    render_mode: str | None

    def __init__(self, races: Races, render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise unknown("render_mode", render_mode, [*RENDER_MODES, "None"])
        self.render_mode = render_mode
        self._races = races
        self._viewer = Viewer()
        if render_mode is not None:
            races.trails = Trails(races.batch)

    @property
    def spec(self) -> Any:
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        """Gymnasium stores the arguments as they were given, and Minari needs them as JSON."""
        if spec is not None:
            spec.kwargs = {name: _plain(value) for name, value in spec.kwargs.items()}
        self._spec = spec

    @property
    def config(self) -> RaceConfig:
        """The conditions that the env was made with."""
        steps = self._races.batch.step_limit
        return self._races.config.changed(max_episode_steps=steps and min(steps, MOST_STEPS))

    def snapshot(self) -> Snapshot:
        """The whole state now: cars, clock, random streams, noise, opponents and their memory."""
        self._need_reset("snapshot")
        return Snapshot(self._races.copy())

    def _restore(self, snapshot: Snapshot) -> None:
        self._need_reset("restore")
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"restore takes what snapshot() returned, not {type(snapshot)}.")
        self._races = snapshot.races_for(self._races)

    def _first_info(self, car: int) -> dict[str, Any]:
        """For one car of the first race."""
        batch = self._races.batch
        score, other = (batch.car_column("score", each)[0].item() for each in (car, 1 - car))
        laps = {"laps": batch.laps(0, score)} if batch.game.circuits else {}
        return {"score": score, "opponent_score": other, **laps}

    def _need_reset(self, action: str) -> None:
        if not self._races.started:
            raise ResetNeeded(f"Call reset() before {action}.")

    def _show(self) -> None:
        """Follows each reset and step of an env that renders."""
        if self._races.trails is not None:
            self._races.trails.record()
        if self.render_mode == "human":
            self._render(0)

    def _render(self, race: int) -> Any:
        self._need_reset("render")
        trails = self._races.trails
        if trails is None:
            raise ValueError("To render, make the env with render_mode='rgb_array' or 'human'.")
        if self.render_mode == "human":
            return self._viewer.show(
                trails, race, trails.batch.step_limit, self.metadata["render_fps"]
            )
        return self._viewer.frame(trails, race, trails.batch.step_limit)
