"""One race, a step at a time, between agents, people or a recording's actions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.rollout.scene import Scene
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.seeds import consecutive_seeds
from carrace_gym.sim.state import OPPONENT, OWN
from carrace_gym.validation.checks import whole_number

LONGEST_RACE = 100_000  # steps: well over an hour


@dataclass(frozen=True)
class Driver:
    """Who drives a car: an `agent`, a `script` of actions, or else the caller of `step`."""

    name: str
    agent: Agent | None = None
    script: Sequence[int] | None = None
    human: bool = False


class LiveRace:
    """The race that an env with this config begins on `reset(seed=seed)`.

    `actions` are those that the drivers chose, before any human limits.
    """

    def __init__(self, config: RaceConfig, seed: int, drivers: Sequence[Driver]) -> None:
        whole_number("max_episode_steps", config.steps, 1, LONGEST_RACE)
        self.config, self.seed, self.drivers = config, seed, tuple(drivers)
        agents = [*(driver.agent for driver in drivers), None]
        schedule = Schedule([agents[OWN]], [agents[OPPONENT]], consecutive_seeds(seed, 1), config)
        (self.rollout,) = schedule.started(duels=np.array([len(drivers) == 2]))
        self.rollout.step_limit = config.steps
        self.rollout.record_trails()
        self.actions: list[list[int]] = [[] for _ in drivers]

    @property
    def steps(self) -> int:
        return len(self.actions[OWN])

    @property
    def finished(self) -> bool:
        return self.steps >= self.config.steps

    @property
    def scores(self) -> list[float]:
        return list(self.rollout.scores[: len(self.drivers), 0].tolist())

    def step(self, keyed: Sequence[int] = ()) -> None:
        """`keyed` has an action for each driver with neither agent nor script."""
        rollout, waiting = self.rollout, iter(keyed)
        for car, driver in enumerate(self.drivers):
            if driver.agent is None:
                action = next(waiting) if driver.script is None else driver.script[self.steps]
                rollout.set_actions(car, rollout.every_race, rollout.ground.actions.checked(action))
            else:
                rollout.choose(car)
        for actions, chosen in zip(self.actions, rollout.actions[:, 0].tolist(), strict=False):
            actions.append(chosen)
        rollout.step_as_chosen()
        rollout.record_trails()

    def finish(self) -> "LiveRace":
        while not self.finished:
            self.step()
        return self

    def scene(self) -> Scene:
        return self.rollout.scene(0, [driver.name for driver in self.drivers])

    def scenes(self) -> Iterator[Scene]:
        """Run to the end, with a scene before the first step and after each."""
        yield self.scene()
        while not self.finished:
            self.step()
            yield self.scene()
