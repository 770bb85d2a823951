"""Recorded driving, and how far an agent's commands are from it (van Hoorn et al., II-D)."""

import dataclasses
import hashlib
import io
import zipfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from carrace_gym.agents.compatibility import check_layout, own_layout
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.rollout.recording import Recording, subjects
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.car.actions import (
    ACTIONS,
    BACKWARD,
    DRIVES,
    FORWARD,
    STEERS,
    STRAIGHT,
    keys_of,
)
from carrace_gym.sim.observation.layouts import Layout
from carrace_gym.sim.state.arrays import Integers, Numbers, Observations

NO_STEP = -1  # pads the shorter races

# For each action: the steering from -1 to 1, the accelerator and the brake.
COMMANDS = np.stack([STEERS - STRAIGHT, DRIVES == FORWARD, DRIVES == BACKWARD], axis=1)


@dataclass(frozen=True, eq=False)
class Demonstrations:
    observations: Observations  # (races, steps, entries)
    actions: Integers  # (races, steps): what the driver chose on seeing each
    layout: Layout

    def __post_init__(self) -> None:
        obs, actions = self.observations, self.actions
        fits = actions.ndim == 2 and obs.shape == (*actions.shape, *self.layout.shape)
        known = actions.dtype.kind == "i" and np.isin(actions, range(NO_STEP, ACTIONS)).all()
        if not (fits and known and (actions != NO_STEP).any() and np.isfinite(obs).all()):
            raise ValueError(
                "Demonstrations need a finite observation and an action for each step."
            )

    @classmethod
    def of(cls, races: Sequence[tuple[Observations, Integers]], layout: Layout) -> Self:
        """Join each race's observations and actions, and pad the shorter races."""
        steps = max(len(actions) for _, actions in races)
        obs = np.zeros((len(races), steps, races[0][0].shape[1]), np.float32)
        chosen = np.full((len(races), steps), NO_STEP)
        for race, (observations, actions) in enumerate(races):
            obs[race, : len(actions)] = observations[: len(actions)]
            chosen[race, : len(actions)] = actions
        return cls(obs, chosen, layout)

    @property
    def digest(self) -> str:
        """Tells one set of demonstrations from another, and gives nothing of them away."""
        return hashlib.sha256(self.actions.tobytes()).hexdigest()[:16]

    def errors(
        self, agents: Sequence[Agent], threads: int | None = None
    ) -> tuple[Numbers, Numbers]:
        """Each agent's mean squared error in steering, and in the two pedals together.

        It is of an `elman` network's outputs, and of any other agent's keys.
        """
        agents = list(map(load_agent, agents))
        check_layout(agents, self.layout)
        real = self.actions != NO_STEP

        wanted = COMMANDS[self.actions].astype(np.float32)
        weights = (real / real.sum()).ravel()

        def of(agent: Agent) -> tuple[float, float]:
            squares = (self._commands(agent) - wanted).reshape(len(weights), -1) ** 2
            steering, accelerator, brake = np.einsum("s,sc->c", weights, squares)
            return steering, accelerator + brake

        compiled = all(isinstance(agent, Controller) for agent in agents)
        with ThreadPoolExecutor(checked_threads(threads) if compiled else 1) as pool:
            steering, pedals = np.transpose(list(pool.map(of, agents)))
        return steering, pedals

    def _commands(self, agent: Agent) -> Any:
        layout = own_layout(agent, self.layout)
        observations = self.observations[..., : len(layout.entries)]
        if isinstance(agent, Controller):
            outputs = agent.family.commands(agent.genome, observations)
            return COMMANDS[agent.replay(observations)] if outputs is None else outputs
        assert isinstance(agent, PythonAgent)  # as every other loaded agent is
        chosen = np.zeros_like(self.actions)
        for race, obs in enumerate(observations):
            real = self.actions[race] != NO_STEP
            chosen[race, real] = keys_of(list(map(agent.new_policy(layout), obs[real])))
        return COMMANDS[chosen]

    def as_bytes(self) -> bytes:
        """The file that `load` reads."""
        file = io.BytesIO()
        np.savez_compressed(file, observations=self.observations, actions=self.actions)
        return file.getvalue()

    @classmethod
    def load(cls, path: Path, layout: Layout) -> Self:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return cls(arrays["observations"], arrays["actions"], layout)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is damaged: {error}") from None


def demonstrations(
    recordings: Iterable[Recording], rangefinders: int | Layout | None = None
) -> Demonstrations:
    """Collect what each person in some recordings saw and did; among agents, the first car.

    Args:
        recordings: From `load_recordings`.
        rangefinders: On a circuit, observe the races anew with this many. A config's `layout` also
            gives its other sensors.

    Returns:
        `observations` (races, steps, entries) and `actions` (races, steps), padded with -1.
    """
    races, layouts = [], set()
    for recording, car in subjects(recordings):
        if isinstance(rangefinders, Layout):
            if bool(rangefinders.rangefinders) == bool(recording.config.circuits):
                recording = _seen_with(recording, **rangefinders.options())
        elif rangefinders and recording.config.circuits:
            recording = _seen_with(recording, rangefinders=rangefinders)
        episode = recording.episode(car)
        layouts.add(recording.config.layout)
        races.append((episode.observations, episode.keys))
    if len(layouts) != 1:
        raise ValueError(
            "Give recordings that all have the same observation, such as all on circuits."
        )
    return Demonstrations.of(races, layouts.pop())


def _seen_with(recording: Recording, **sensors: Any) -> Recording:
    return dataclasses.replace(recording, config=recording.config.changed(**sensors))
