"""Starting and stepping a batch of races with agents in its seats. Every race goes through here."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.rollout.drivers import Drivers, Lineup, by_car
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.car.actions import KEYS
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.engine import kernels
from carrace_gym.sim.engine.race import DRIVER_FAULT
from carrace_gym.sim.state.arrays import Flags, Integers
from carrace_gym.sim.state.blocks import DRIVER, LANES, OPPONENT, OWN, Block
from carrace_gym.sim.state.streams import Streams

if TYPE_CHECKING:
    from carrace_gym.agents.interface import Agent
    from carrace_gym.sim.circuits.circuit import Circuit

Progress: TypeAlias = Callable[[int], object]  # told how many more races have finished
_TASKS_A_THREAD = 8  # enough to even out the load, few enough to cost nothing
_BRIEF_TASK = 2000  # steps of a block, for which Ctrl-C can wait
TRAIL_STEPS = 40


class Rollout(RaceBatch):
    """A batch of races, and who drives each car in each.

    A car with no agent takes the actions that the caller gives it. `fixed_drivers` promises that no
    race will change its drivers. The other `options` are those of `RaceBatch`.
    """

    def __init__(
        self, config: RaceConfig, count: int, *, fixed_drivers: bool = False, **options: Any
    ) -> None:
        super().__init__(config, count, **options)
        sides = range(OPPONENT), range(OPPONENT, config.num_cars)
        self.drivers = tuple(Drivers(cars, fixed_drivers) for cars in sides)
        self.trails: NDArray[np.float32] | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.link()

    def link(self) -> None:
        """Renew all addresses of compiled code."""
        self._link_hooks()
        for drivers in self.drivers:
            drivers.link(self, drivers.entrants)

    def follow_outside_values(self) -> None:
        """Compile users' code again, if it reads other values now."""
        outdated = [hook for hook in self.hooks.users_compiled if hook.is_outdated]
        for hook in outdated:
            hook.link()
        entrants = (each for drivers in self.drivers for each in drivers.entrants.values())
        if outdated or any(each.is_users_compiled for each in entrants):
            self.link()

    def raise_fault(self) -> NoReturn:
        if (self._blocks["fault"] == DRIVER_FAULT).any():
            from carrace_gym.rollout.entrants import check_actions  # any driver has loaded it

            self._blocks["fault"] = 0
            for drivers in self.drivers:
                check_actions(self, drivers.cars, drivers.entrants.values())
        super().raise_fault()

    def start(
        self,
        seeds: Streams,
        agents: "Sequence[Agent | None]",
        opponents: Sequence[Lineup],
        taken: Flags | None = None,
        seats: Integers | None = None,
    ) -> None:
        """Begin all races. By default the other cars are `taken` where there is an opponent."""
        others = by_car(opponents, self.ground.num_cars - 1)
        if taken is None:
            taken = np.array([each is not None for each in others]).reshape(-1, self.count).T
        self.set_up(self.every_race, seeds, taken=taken, seats=seats)
        self.drivers[OWN].assign(self, agents)
        self.drivers[OPPONENT].assign(self, others)

    def choose(self, side: int) -> None:
        """Let the agents of OWN, or all those of OPPONENT, choose their next actions."""
        drivers = self.drivers[side]
        drivers.ask_python_agents(self)
        if drivers.entrants:
            for car in drivers.cars:
                if kernels.decide(self._blocks, car, drivers.table):
                    self.raise_fault()

    def step_as_chosen(self) -> None:
        """One step with the actions that have been chosen or set."""
        own, other = self.drivers
        nobody = np.zeros(max(len(own.table), len(other.table)), DRIVER)
        self.advance((nobody, nobody))

    def step(self) -> None:
        """One step in which the agents drive all cars."""
        for drivers in self.drivers:
            drivers.ask_python_agents(self)
        self.advance((self.drivers[OWN].table, self.drivers[OPPONENT].table))

    def run(self, threads: int, progress: Progress) -> None:
        """Let the agents drive whole races. The result does not depend on `threads`."""
        in_python = [each for drivers in self.drivers for each in drivers.in_python.values()]
        is_plain = (
            self.config.num_cars == 2
            and not self.config.can_end_early
            and all(
                each.actions is KEYS and each.frame_skip == 1 and not (each.observe or each.pixels)
                for each in in_python
            )
        )
        if not in_python and not self.hooks.judge_in_python:
            self._run_on_threads(threads, progress)
        elif self.count == 1 and is_plain:
            self._run_one()
            progress(1)
        else:
            self._run_step_by_step(progress)

    def _run_step_by_step(self, progress: Progress) -> None:
        steps, can_end_early = self.config.steps, self.config.can_end_early
        for step in range(steps):
            if not (can_end_early and self.over.all()):
                self.step()
            progress(self.count * (step + 1) // steps - self.count * step // steps)

    def _run_on_threads(self, threads: int, progress: Progress) -> None:
        blocks = self._blocks
        tables = [drivers.table for drivers in self.drivers]

        def race(part: slice) -> int:
            arguments = *tables, self._geometry, self.config.steps
            if self._kernels.run(blocks[part], *arguments) == kernels.FAULT:
                blocks["interrupted"] = True
            return int(blocks["lanes"][part].sum())

        size = -(-len(blocks) // (threads * _TASKS_A_THREAD))
        parts = [slice(first, first + size) for first in range(0, len(blocks), size)]
        # A pool is slow to start, and with one thread it only lets Ctrl-C stop a long kernel.
        needs_no_pool = threads == 1 and size * self.config.steps <= _BRIEF_TASK
        # Serial kernels on a pool, unlike numba's own threads, are safe under fork.
        with ThreadPoolExecutor(threads) as pool:
            try:
                for finished in map(race, parts) if needs_no_pool else pool.map(race, parts):
                    progress(finished)
            except BaseException:  # such as Ctrl-C, which would otherwise wait for the kernels
                blocks["interrupted"] = True
                raise
        if blocks["fault"].any():
            self.raise_fault()

    def _run_one(self) -> None:
        """One race by keys, in a loop that costs little more than the Python agents' calls."""
        buffers = self._blocks["buffers"][0]
        run = self._kernels.run
        actions = buffers["action"][:, 0]
        tables = [drivers.table for drivers in self.drivers]
        policies = [
            (
                car,
                entrant.asked.new_policy(entrant.layout),
                buffers["observation"][car, : len(entrant.layout.entries), 0],
            )
            for car, drivers in enumerate(self.drivers)
            for entrant in drivers.in_python.values()
        ]
        step = (self._blocks, *tables, self._geometry, 1)
        for _ in range(self.config.steps):
            for car, policy, observation in policies:
                actions[car] = policy(observation)
            if run(*step):
                self.raise_fault()

    def record_trails(self) -> None:
        """Note where the cars are, for `scene_of`. Call it after each start and each step."""
        if self.trails is None:
            self.trails = np.full(
                (self.count, TRAIL_STEPS, self.ground.num_cars, 2), np.nan, np.float32
            )
        kernels.record_positions(self._blocks, self.trails)

    def block_of(self, race: int) -> Block:
        """The record that holds a race, in the lane `race % LANES`."""
        return self._blocks[race // LANES]

    def circuit_of(self, race: int) -> "Circuit | None":
        circuits: list[Circuit | None] = self.ground.circuits_of(self._blocks, np.array([race]))
        return circuits[0]
