"""Recorded driving, and how far an agent's commands are from it (van Hoorn et al., II-D)."""

import dataclasses
import functools
import hashlib
import io
import zipfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.compatibility import own_layout
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.rollout.recording import Recording, subjects
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.car.actions import ACTIONS, KEY_STICKS, STICKS, keys_of
from carrace_gym.sim.observation.layouts import Layout
from carrace_gym.sim.state.arrays import Integers, Numbers, Observations

NO_STEP = -1  # pads the shorter races


def commands_of(sticks: NDArray[np.float32]) -> NDArray[np.float32]:
    """From (drive, steer) on the last axis to the steering, the accelerator and the brake."""
    drive, steer = np.moveaxis(sticks, -1, 0)
    return np.stack([steer, drive.clip(0), (-drive).clip(0)], axis=-1)


@dataclass(frozen=True, eq=False)
class Demonstrations:
    observations: Observations  # (races, steps, entries)
    actions: Integers  # (races, steps): the key that the driver chose at each, or the nearest
    layout: Layout
    sticks: NDArray[np.float32] | None = None  # (races, steps, 2), if any were not at a key

    def __post_init__(self) -> None:
        obs, actions, sticks = self.observations, self.actions, self.sticks
        fits = actions.ndim == 2 and obs.shape == (*actions.shape, *self.layout.shape)
        known = actions.dtype.kind == "i" and np.isin(actions, range(NO_STEP, ACTIONS)).all()
        if sticks is not None:
            known = known and sticks.shape == (*actions.shape, 2) and (np.abs(sticks) <= 1).all()
        if not (fits and known and (actions != NO_STEP).any() and np.isfinite(obs).all()):
            raise ValueError(
                "Demonstrations need a finite observation and an action for each step."
            )

    @classmethod
    def of(cls, races: Sequence[tuple[Observations, NDArray[np.number]]], layout: Layout) -> Self:
        """Join each race's observations and its discrete or continuous actions, with padding."""
        steps = max(len(actions) for _, actions in races)
        obs = np.zeros((len(races), steps, races[0][0].shape[1]), np.float32)
        keys = np.full((len(races), steps), NO_STEP)
        sticks = KEY_STICKS[keys]
        for race, (observations, actions) in enumerate(races):
            obs[race, : len(actions)] = observations[: len(actions)]
            keys[race, : len(actions)] = keys_of(actions)
            sticks[race, : len(actions)] = STICKS.checked_batch(actions, len(actions)).clip(-1, 1)
        return cls(obs, keys, layout, None if (sticks == KEY_STICKS[keys]).all() else sticks)

    @functools.cached_property
    def commands(self) -> NDArray[np.float32]:
        """Shape (races, steps, 3): the driver's steering, accelerator and brake."""
        return commands_of(KEY_STICKS[self.actions] if self.sticks is None else self.sticks)

    @property
    def digest(self) -> str:
        """Tells one set of demonstrations from another, and gives nothing of them away."""
        chosen = self.actions if self.sticks is None else self.sticks
        return hashlib.sha256(chosen.tobytes()).hexdigest()[:16]

    def errors(
        self, agents: Sequence[Agent], threads: int | None = None
    ) -> tuple[Numbers, Numbers]:
        """Each agent's mean squared error in steering, and in the two pedals together.

        It is of an `elman` network's outputs, and of any other agent's actions.
        """
        agents = list(map(load_agent, agents))
        real = self.actions != NO_STEP
        weights = (real / real.sum()).ravel()

        def of(agent: Agent) -> tuple[float, float]:
            squares = (self._commands(agent) - self.commands).reshape(len(weights), -1) ** 2
            steering, accelerator, brake = np.einsum("s,sc->c", weights, squares)
            return steering, accelerator + brake

        compiled = all(isinstance(agent, Controller) for agent in agents)
        with ThreadPoolExecutor(checked_threads(threads) if compiled else 1) as pool:
            steering, pedals = np.transpose(list(pool.map(of, agents)))
        return steering, pedals

    def _commands(self, agent: Agent) -> NDArray[np.float32]:
        layout = own_layout(agent, self.layout)
        observations = self.observations[..., : len(layout.entries)]
        if isinstance(agent, Controller):
            outputs = agent.family.commands(agent.genome, observations)
            return commands_of(agent.replay_sticks(observations)) if outputs is None else outputs
        assert isinstance(agent, PythonAgent)  # as every other loaded agent is
        chosen = KEY_STICKS[self.actions]
        for race, obs in enumerate(observations):
            real = self.actions[race] != NO_STEP
            actions = map(agent.new_policy(layout, STICKS), obs[real])
            chosen[race, real] = list(map(STICKS.checked, actions))
        return commands_of(chosen.clip(-1, 1))

    def as_bytes(self) -> bytes:
        """The file that `load` reads."""
        file = io.BytesIO()
        more: dict[str, Any] = {} if self.sticks is None else {"sticks": self.sticks}
        np.savez_compressed(file, observations=self.observations, actions=self.actions, **more)
        return file.getvalue()

    @classmethod
    def load(cls, path: Path, layout: Layout) -> Self:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return cls(arrays["observations"], arrays["actions"], layout, arrays.get("sticks"))
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is damaged: {error}") from None


def demonstrations(
    recordings: Iterable[Recording], rangefinders: int | Layout | None = None
) -> Demonstrations:
    """Collect the observations and actions of each person in some recordings.

    From a race that has only agents, it takes the first car's.

    Args:
        recordings: From `load_recordings`.
        rangefinders: On a circuit, compute the observations again with this many. A config's
            `layout` also gives its other sensors.

    Returns:
        `observations` (races, steps, entries) and `actions` (races, steps), padded with -1.
        Continuous actions are in `sticks` (races, steps, 2), and `actions` has the nearest keys.
    """
    races = []
    layouts = set()
    for recording, car in subjects(recordings):
        if isinstance(rangefinders, Layout):
            if bool(rangefinders.rangefinders) == bool(recording.config.circuits):
                recording = _seen_with(recording, **rangefinders.options())
        elif rangefinders and recording.config.circuits:
            recording = _seen_with(recording, rangefinders=rangefinders)
        episode = recording.episode(car)
        layouts.add(recording.config.layout)
        races.append((episode.observations, episode.actions))
    if len(layouts) != 1:
        raise ValueError(
            "Give recordings that all have the same observation, such as all on circuits."
        )
    return Demonstrations.of(races, layouts.pop())


def _seen_with(recording: Recording, **sensors: object) -> Recording:
    return dataclasses.replace(recording, config=recording.config.changed(**sensors))
