"""Running many races to their end, on threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from carrace_gym.agents.crew import Crew
from carrace_gym.agents.interface import Agent
from carrace_gym.checks import whole_number
from carrace_gym.sim.batch import Lineup, RaceBatch
from carrace_gym.sim.batches import new_batch
from carrace_gym.sim.game import Game
from carrace_gym.sim.kernels import Integers, Scores
from carrace_gym.sim.noise import NoiseRows
from carrace_gym.sim.rules import RACE_STEPS
from carrace_gym.sim.state import OWN, RIVAL
from carrace_gym.sim.streams import Streams
from carrace_gym.sim.waypoints import Tracks

Progress = Callable[[int], object]  # told how many more races have finished

_RACES_AT_ONCE = 8192  # bounds the memory
_TASKS_A_THREAD = 8  # enough to even out the load, few enough to cost nothing


@dataclass(frozen=True)
class Heats:
    """Races to be run. Sequences and arrays have an entry a race, and are already checked."""

    agents: Sequence[Agent]
    opponents: Sequence[Agent | None]
    seeds: Streams
    seats: Integers
    game: Game = field(default_factory=Game)
    steps: int = RACE_STEPS
    noise: NoiseRows | None = None
    waypoints: Tracks | None = None

    def run(
        self, threads: int | None = None, progress: Progress | None = None
    ) -> tuple[Scores, Scores]:
        """The agents' scores and the opponents'. They do not depend on `threads`."""
        scores = [
            [batch.car_column("score", car) for car in (OWN, RIVAL)]
            for batch in self.finished_batches(threads, progress)
        ]
        own, rival = np.concatenate(scores, axis=1)
        return own, rival

    def finished_batches(
        self, threads: int | None, progress: Progress | None, watch_conduct: bool = False
    ) -> Iterator[RaceBatch]:
        """The races at their end, in order, some thousands at a time."""
        threads = checked_threads(threads)
        for first in range(0, len(self.seeds), _RACES_AT_ONCE):
            batch, crews = self.start(slice(first, first + _RACES_AT_ONCE), watch_conduct)
            if any(crew.guests for crew in crews):
                self._run_in_step(batch, crews, progress)
            else:
                self._run_compiled(batch, crews, threads, progress)
            yield batch

    def start(
        self, part: slice, watch_conduct: bool = False
    ) -> tuple[RaceBatch, tuple[Crew, Crew]]:
        """Some of the races before their first step, and who drives each of the two cars."""
        duels = np.array([opponent is not None for opponent in self.opponents[part]])
        noise = () if self.noise is None else [self.noise[part]]
        batch = new_batch(len(duels), self.game, watch_conduct)
        lineup = Lineup(self.seeds[part], self.seats[part], duels, noise, self.waypoints)
        batch.start(np.arange(batch.count), lineup)
        return batch, (
            Crew(batch, OWN, self.agents[part], for_good=True),
            Crew(batch, RIVAL, self.opponents[part], for_good=True),
        )

    def _run_compiled(
        self, batch: RaceBatch, crews: tuple[Crew, Crew], threads: int, progress: Progress | None
    ) -> None:
        def race(part: slice) -> int:
            batch.run(crews[OWN].table, crews[RIVAL].table, self.steps, part)
            return int(batch.blocks["lanes"][part].sum())

        size = -(-len(batch.blocks) // (threads * _TASKS_A_THREAD))
        tasks = [slice(first, first + size) for first in range(0, len(batch.blocks), size)]
        # Serial kernels on a pool, unlike numba's own threads, are safe under fork.
        with ThreadPoolExecutor(threads) as pool:
            for finished in pool.map(race, tasks):
                if progress:
                    progress(finished)

    def _run_in_step(
        self, batch: RaceBatch, crews: tuple[Crew, Crew], progress: Progress | None
    ) -> None:
        for step in range(self.steps):
            for crew in crews:
                crew.act()
            batch.run(crews[OWN].table, crews[RIVAL].table, 1)
            if progress:
                progress(batch.count * (step + 1) // self.steps - batch.count * step // self.steps)


def checked_threads(threads: int | None) -> int:
    """None means one a core."""
    if threads is not None:
        return whole_number("threads", threads, 1, 1024)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
