"""Running many races to their end, on threads."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import Agent
from carrace_gym.rollout.drivers import Drivers, must_race_in_turn
from carrace_gym.rollout.episodes import draw_seats
from carrace_gym.sim import kernels
from carrace_gym.sim.batch import Lineup, RaceBatch
from carrace_gym.sim.batches import new_batch
from carrace_gym.sim.circuits.ground import draw_circuits
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.field.noise import NoiseRows
from carrace_gym.sim.kernels import Integers, Scores
from carrace_gym.sim.state import OPPONENT, OWN
from carrace_gym.sim.streams import Streams
from carrace_gym.validation.checks import whole_number

Progress = Callable[[int], object]  # told how many more races have finished
Crews = tuple[Drivers, Drivers]

_RACES_AT_ONCE = 8192  # bounds the memory
_TASKS_A_THREAD = 8  # enough to even out the load, few enough to cost nothing


@dataclass(frozen=True)
class Schedule:
    """Races to be run. Sequences and arrays have an entry a race, and the agents are loaded.

    The config's noise and human limits are the agents' alone, unless `equal_terms`.
    """

    agents: Sequence[Agent | None]
    opponents: Sequence[Agent | None]
    seeds: Streams
    config: RaceConfig
    equal_terms: bool = False
    seats: Integers | None = None  # in place of the config's

    @property
    def circuits(self) -> Integers | None:
        """Which of the config's circuits each race is on. None in the open field."""
        return draw_circuits(self.config.game, self.seeds) if self.config.circuits else None

    @functools.cached_property
    def in_turn(self) -> bool:
        """Whether the races go one after another, as in a loop over one env."""
        return must_race_in_turn([*self.agents, *self.opponents], self.config.layout)

    @functools.cached_property
    def _noise(self) -> NoiseRows:
        return self.config.game.noise_rows(self.config.noise, len(self.seeds))

    def parts(self) -> Iterator[slice]:
        """The races that can be run side by side, in order."""
        size = 1 if self.in_turn else _RACES_AT_ONCE
        return (slice(first, first + size) for first in range(0, len(self.seeds), size))

    def run(
        self, threads: int | None = None, progress: Progress | None = None
    ) -> tuple[Scores, Scores]:
        """The agents' scores and the opponents'. They do not depend on `threads`."""
        scores = [
            [batch.car_column("score", car) for car in (OWN, OPPONENT)]
            for batch in self.finished_batches(threads, progress)
        ]
        own, rival = np.concatenate(scores, axis=1)
        return own, rival

    def finished_batches(
        self, threads: int | None, progress: Progress | None, count_behaviour: bool = False
    ) -> Iterator[RaceBatch]:
        """The races at their end, in order, up to some thousands at a time."""
        threads, tell = checked_threads(threads), progress or (lambda _: None)
        for part in self.parts():
            batch, crews = self.start(part, count_behaviour)
            if not any(drivers.python_drivers for drivers in crews):
                self._run_compiled(batch, crews, threads, tell)
            elif self.in_turn:
                self._run_one(batch, crews)
                tell(1)
            else:
                self._run_in_step(batch, crews, tell)
            for drivers in crews:
                drivers.check()
            yield batch

    def start(
        self, part: slice, count_behaviour: bool = False, duels: NDArray[np.bool_] | None = None
    ) -> tuple[RaceBatch, Crews]:
        """Some of the races before their first step, and who drives each of the two cars.

        `duels` says which have a second car, if that is not always an agent's.
        """
        config, seeds = self.config, self.seeds[part]
        if duels is None:
            duels = np.array([opponent is not None for opponent in self.opponents[part]])
        noise = [] if config.noise is None else [self._noise[part]] * (1 + self.equal_terms)
        seats = draw_seats(config.seat, seeds) if self.seats is None else self.seats[part]
        game = dataclasses.replace(config.game, equal_terms=self.equal_terms)
        batch = new_batch(len(seeds), game, count_behaviour)
        lineup = Lineup(seeds, seats, duels, noise, game.waypoints(config.waypoints))
        batch.start(np.arange(batch.count), lineup)
        return batch, (
            Drivers(batch, OWN, self.agents[part], for_good=True),
            Drivers(batch, OPPONENT, self.opponents[part], for_good=True),
        )

    def _run_compiled(
        self, batch: RaceBatch, crews: Crews, threads: int, progress: Progress
    ) -> None:
        def race(part: slice) -> int:
            batch.run(crews[OWN].table, crews[OPPONENT].table, self.config.steps, part)
            return int(batch.blocks["lanes"][part].sum())

        size = -(-len(batch.blocks) // (threads * _TASKS_A_THREAD))
        tasks = [slice(first, first + size) for first in range(0, len(batch.blocks), size)]
        # Serial kernels on a pool, unlike numba's own threads, are safe under fork.
        with ThreadPoolExecutor(threads) as pool:
            try:
                for finished in pool.map(race, tasks):
                    progress(finished)
            except BaseException:  # such as Ctrl-C, which would otherwise wait for the kernels
                batch.blocks["interrupted"] = True
                raise

    def _run_in_step(self, batch: RaceBatch, crews: Crews, progress: Progress) -> None:
        steps = self.config.steps
        for step in range(steps):
            for drivers in crews:
                drivers.act()
            batch.run(crews[OWN].table, crews[OPPONENT].table, 1)
            progress(batch.count * (step + 1) // steps - batch.count * step // steps)

    def _run_one(self, batch: RaceBatch, crews: Crews) -> None:
        """A batch of one race, in a loop that costs little more than the Python agents' calls."""
        buffers, layout = batch.blocks["buffers"][0], self.config.layout
        actions = buffers["action"][:, 0]
        drivers = [
            (car, driver.agent.new_policy(layout), buffers["observation"][car, :, 0])
            for car, drivers in enumerate(crews)
            for driver in drivers.python_drivers
        ]
        step = (
            batch.blocks,
            crews[OWN].table,
            crews[OPPONENT].table,
            batch.geometry,
            batch.behaviour,
            1,
        )
        for _ in range(self.config.steps):
            for car, policy, observation in drivers:
                actions[car] = policy(observation)
            kernels.run(*step)


def checked_threads(threads: int | None) -> int:
    """None means one a core."""
    if threads is not None:
        return whole_number("threads", threads, 1, 1024)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
