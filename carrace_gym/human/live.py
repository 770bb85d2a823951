"""One race, a step at a time, between agents, people or a recording's actions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from carrace_gym.agents.crew import Crew
from carrace_gym.agents.interface import Agent
from carrace_gym.human.course import Course
from carrace_gym.render.scene import Scene, scene_of
from carrace_gym.sim.actions import checked_action
from carrace_gym.sim.batch import Lineup
from carrace_gym.sim.batches import new_batch
from carrace_gym.sim.seeds import consecutive_seeds
from carrace_gym.sim.state import OWN, RIVAL
from carrace_gym.sim.trails import Trails

_THE_RACE = np.arange(1)


@dataclass(frozen=True)
class Driver:
    """Its actions come from `agent`, or from `script`, or else from the caller of `step`."""

    name: str
    agent: Agent | None = None
    script: Sequence[int] | None = None
    human: bool = False


class LiveRace:
    """The race that an env with these settings begins on `reset(seed=seed)`."""

    def __init__(self, course: Course, seed: int, drivers: Sequence[Driver]) -> None:
        self.course, self.seed, self.drivers = course, seed, tuple(drivers)
        self.batch = new_batch(1, course.game())
        lineup = Lineup(
            consecutive_seeds(seed, 1),
            seats=np.zeros(1, np.int64),
            duels=np.array([len(drivers) == 2]),
            noise=[self.batch.game.noise_rows(course.noise, 1)],
            waypoints=None if course.waypoints is None else np.array(course.waypoints),
        )
        self.batch.start(_THE_RACE, lineup)
        agents = [*(driver.agent for driver in drivers), None]
        self._crews = [Crew(self.batch, car, [agents[car]]) for car in (OWN, RIVAL)]
        self._trails = Trails(self.batch)
        self.actions: list[list[int]] = [[] for _ in drivers]

    @property
    def steps(self) -> int:
        return len(self.actions[OWN])

    @property
    def finished(self) -> bool:
        return bool(self.steps >= self.course.max_episode_steps)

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
        batch.run(self._crews[OWN].table, self._crews[RIVAL].table, 1)
        self._trails.record()
        for car, actions in enumerate(self.actions):
            actions.append(int(batch.blocks["cockpits"]["action"][0, car, 0]))

    def finish(self) -> "LiveRace":
        while not self.finished:
            self.step()
        return self

    def scene(self) -> Scene:
        names = [driver.name for driver in self.drivers]
        return scene_of(self._trails, 0, self.course.max_episode_steps, names)

    def scenes(self) -> Iterator[Scene]:
        """Run to the end, with a scene before the first step and after each."""
        yield self.scene()
        while not self.finished:
            self.step()
            yield self.scene()
