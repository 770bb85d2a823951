"""A list of races to run to their end: who drives in each, and from which seed."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.compatibility import pixels_for
from carrace_gym.agents.interface import Agent
from carrace_gym.rollout.drivers import Lineup, by_car
from carrace_gym.rollout.entrants import must_race_in_turn
from carrace_gym.rollout.rollout import Progress, Rollout
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.state.arrays import Integers, Scores
from carrace_gym.sim.state.streams import Streams

_RACES_AT_ONCE, _FRAMES_AT_ONCE = 8192, 128  # these bound the memory


@dataclass(frozen=True)
class Schedule:
    """Sequences and arrays have an entry a race, and the agents are loaded.

    The config's noise and human limits are the agents' alone, unless `equal_terms`.
    """

    agents: Sequence[Agent | None]
    opponents: Sequence[Lineup]
    seeds: Streams
    config: RaceConfig
    equal_terms: bool = False
    seats: Integers | None = None  # in place of the config's

    @property
    def circuits(self) -> Integers | None:
        """Which of the config's circuits each race is on. None in the open field."""
        return self.config.ground.draw_circuits(self.seeds)

    @functools.cached_property
    def in_turn(self) -> bool:
        """Whether the races go one after another, as in a loop over one env."""
        return must_race_in_turn(self._drivers, self.config.layout)

    @functools.cached_property
    def _drivers(self) -> list[Agent | None]:
        everyone = [*self.agents, *by_car(self.opponents, self.config.num_cars - 1)]
        return list({id(each): each for each in everyone}.values())

    def started(
        self, count_behaviour: bool = False, taken: NDArray[np.bool_] | None = None
    ) -> Iterator[Rollout]:
        """The races before their first step, in order, as many at once as can run side by side."""
        config = self.config
        size = 1 if self.in_turn else _RACES_AT_ONCE
        if any(pixels_for(each, config.frames) for each in self._drivers):
            size = min(size, _FRAMES_AT_ONCE)
        noise: Any = config.noise and config.ground.noise_rows(config.noise, len(self.seeds))
        options = {"equal_terms": self.equal_terms, "count_behaviour": count_behaviour}
        options |= {"has_reward": config.reward is not None, "fixed_drivers": True}
        for part in (slice(first, first + size) for first in range(0, len(self.seeds), size)):
            rollout = Rollout(config, len(self.seeds[part]), **options)
            if noise is not None:
                for car in range(rollout.learners):
                    rollout.set_noise(car, rollout.every_race, noise[part])
            rollout.start(
                self.seeds[part],
                self.agents[part],
                self.opponents[part],
                None if taken is None else taken[part],
                None if self.seats is None else self.seats[part],
            )
            yield rollout

    def finished(
        self, threads: int | None, progress: Progress | None, count_behaviour: bool = False
    ) -> Iterator[Rollout]:
        """The races at their end, in the same batches."""
        threads = checked_threads(threads)
        for rollout in self.started(count_behaviour):
            rollout.run(threads, progress or (lambda _: None))
            yield rollout

    def run(self, threads: int | None = None, progress: Progress | None = None) -> Scores:
        """Shape (2, races): the agents' scores and the best opponents'."""
        return np.concatenate([each.scores for each in self.finished(threads, progress)], axis=1)
