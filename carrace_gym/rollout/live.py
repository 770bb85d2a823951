"""One race, a step at a time, between agents, people or a recording's actions."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from carrace_gym.agents.compatibility import check_layout, race_for, suited_to
from carrace_gym.agents.interface import Agent
from carrace_gym.rollout.scene import Scene, distinct, scene_of
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.sim.car.actions import BY_STICKS, KEY_STICKS, KEYS, Action
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.state.blocks import OPPONENT, OWN
from carrace_gym.sim.state.seeds import consecutive_seeds
from carrace_gym.validation.checks import whole_number
from carrace_gym.validation.settings import SettingsTable

LONGEST_RACE = 100_000  # steps: well over an hour


@dataclass(frozen=True)
class Driver:
    """Who drives a car: an `agent`, a `script` of actions, or else the caller of `step`."""

    name: str
    agent: Agent | None = None
    script: Sequence[Action] | None = None
    human: bool = False


def lined_up(drivers: Sequence[Driver], options: SettingsTable) -> tuple[RaceConfig, list[Driver]]:
    """The race that suits these drivers, and who has each seat. Opponents fill any more in turn."""
    seats = {} if options.get("config") else {"num_cars": max(len(drivers), 2)}
    seated = list(drivers)
    agents = [driver.agent for driver in drivers]
    config = race_for(agents, {**seats, **options})
    if config.num_cars > max(len(drivers), 2):
        pool = [each for each in drivers[1:] or drivers if each.agent]
        if not pool:
            raise ValueError("More cars need an opponent for the other seats.")
        seated += itertools.islice(itertools.cycle(pool), config.num_cars - len(drivers))
    config = suited_to(config, agents)
    check_layout(agents, config.layout)
    return config, seated


class LiveRace:
    """The race that an env with this config begins on `reset(seed=seed)`.

    `actions` are those that the drivers chose, before any human limits: keys, or in a race with
    continuous actions (drive, steer).
    """

    def __init__(self, config: RaceConfig, seed: int, drivers: Sequence[Driver]) -> None:
        whole_number("max_episode_steps", config.steps, 1, LONGEST_RACE)
        if len(drivers) > config.num_cars:
            raise ValueError(f"{len(drivers)} drivers need num_cars={len(drivers)}.")
        self.config = config
        self.seed = seed
        self.drivers = tuple(drivers)
        self.names = distinct([driver.name for driver in drivers])
        empty_seats = [None] * (config.num_cars - len(drivers))
        own, *others = [driver.agent for driver in drivers] + empty_seats
        schedule = Schedule([own], [tuple(others)], consecutive_seeds(seed, 1), config)
        (self.rollout,) = schedule.started(taken=np.arange(1, config.num_cars)[None] < len(drivers))
        self.rollout.record_trails()
        self.actions: list[list[Action]] = [[] for _ in drivers]

    @property
    def steps(self) -> int:
        return len(self.actions[OWN])

    @property
    def finished(self) -> bool:
        is_over = self.config.can_end_early and bool(self.rollout.over[0])
        return is_over or self.steps >= self.config.steps

    @property
    def scores(self) -> list[float]:
        return list(self.rollout.car_scores[: len(self.drivers), 0].tolist())

    def step(self, keyed: Sequence[int] = ()) -> None:
        """`keyed` has an action for each driver with neither agent nor script."""
        rollout = self.rollout
        waiting = iter(keyed)
        for car, driver in enumerate(self.drivers):
            if driver.agent is None:
                action = next(waiting) if driver.script is None else driver.script[self.steps]
                if car == OWN and self.steps % self.config.frame_skip:
                    action = self.actions[OWN][-1]
                rollout.set_actions(car, rollout.every_race, rollout.ground.actions.checked(action))
        rollout.choose(OWN)
        rollout.choose(OPPONENT)
        for actions, chosen in zip(self.actions, self._chosen(), strict=False):
            actions.append(chosen)
        rollout.step_as_chosen()
        rollout.record_trails()

    def _chosen(self) -> list[Action]:
        keys = self.rollout.actions[:, 0].tolist()
        if self.rollout.ground.actions is KEYS:
            assert BY_STICKS not in keys  # `suited_to` gives such agents a continuous race
            return list(keys)
        sticks = self.rollout.sticks[:, 0].clip(-1, 1)
        return [
            own if key == BY_STICKS else KEY_STICKS[key]
            for key, own in zip(keys, sticks, strict=True)
        ]

    def finish(self) -> "LiveRace":
        while not self.finished:
            self.step()
        return self

    def scene(self) -> Scene:
        return scene_of(self.rollout, 0, self.names)

    def scenes(self) -> Iterator[Scene]:
        """Run to the end, with a scene before the first step and after each."""
        yield self.scene()
        while not self.finished:
            self.step()
            yield self.scene()
