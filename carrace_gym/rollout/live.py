"""One race, a step at a time, between agents, people or a recording's actions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.render.scene import Scene, scene_of
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.sim import kernels
from carrace_gym.sim.actions import checked_action
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.seeds import consecutive_seeds
from carrace_gym.sim.state import OPPONENT, OWN
from carrace_gym.sim.trails import Trails
from carrace_gym.validation.checks import whole_number

LONGEST_RACE = 100_000  # steps: well over an hour
_THE_RACE = np.arange(1)


@dataclass(frozen=True)
class Driver:
    """Its actions come from `agent`, or from `script`, or else from the caller of `step`."""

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
        self.batch, self._crews = schedule.start(slice(None), duels=np.array([len(drivers) == 2]))
        self._decided = np.zeros_like(self._crews[OWN].table)
        self._trails = Trails(self.batch)
        self.actions: list[list[int]] = [[] for _ in drivers]

    @property
    def steps(self) -> int:
        return len(self.actions[OWN])

    @property
    def finished(self) -> bool:
        return self.steps >= self.config.steps

    @property
    def scores(self) -> list[float]:
        return [self.batch.car_column("score", car)[0].item() for car in range(len(self.drivers))]

    def step(self, keyed: Sequence[int] = ()) -> None:
        """`keyed` has an action for each driver with neither agent nor script."""
        batch, waiting = self.batch, iter(keyed)
        for car, driver in enumerate(self.drivers):
            if driver.agent is None:
                action = next(waiting) if driver.script is None else driver.script[self.steps]
                batch.set_in_cockpits("action", car, _THE_RACE, checked_action(action))
            self._crews[car].act()
        # Only the first car has human limits, and the step overwrites its choice with their result.
        kernels.decide(batch.blocks, self._crews[OWN].table)
        chosen = batch.blocks["buffers"]["action"][0, :, 0]
        self.actions[OWN].append(int(chosen[OWN]))
        batch.run(self._decided, self._crews[OPPONENT].table, 1)
        self._trails.record()
        for actions in self.actions[OPPONENT:]:
            actions.append(int(chosen[OPPONENT]))
        for drivers in self._crews:
            drivers.check()

    def finish(self) -> "LiveRace":
        while not self.finished:
            self.step()
        return self

    def scene(self) -> Scene:
        names = [driver.name for driver in self.drivers]
        return scene_of(self._trails, 0, self.config.steps, names)

    def scenes(self) -> Iterator[Scene]:
        """Run to the end, with a scene before the first step and after each."""
        yield self.scene()
        while not self.finished:
            self.step()
            yield self.scene()
