"""Who drives the learner's car, or the others, in each race of a batch."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.state.arrays import Integers
from carrace_gym.sim.state.blocks import DRIVER, LANES, OPPONENT, OUTSIDE, DriverTable

if TYPE_CHECKING:
    from carrace_gym.agents.interface import Agent
    from carrace_gym.rollout.entrants import Entrant

# A race's opponents: an agent for each of the other cars, or one for all. None leaves a seat empty.
Lineup: TypeAlias = "Agent | tuple[Agent | None, ...] | None"


def by_car(lineups: Sequence[Lineup], cars: int) -> "list[Agent | None]":
    """The first car's agent in each race, then the second's, and so on."""
    return [
        each[car] if isinstance(each, tuple) else each for car in range(cars) for each in lineups
    ]


class Drivers:
    """Each agent has a row of `table`, which a car's buffers name.

    The kernels call a compiled agent by the addresses in its row, and a Python agent must be asked.
    A slot is one of `cars` in one race, numbered as `by_car` lists them. `is_fixed` promises that
    no race will change its drivers.
    """

    def __init__(self, cars: range, is_fixed: bool) -> None:
        # It is given the batch at each call: a cycle would keep a finished batch in memory.
        self.cars = cars
        self._is_fixed = is_fixed
        self.entrants: dict[int, Entrant] = {}  # by row
        self.in_python: dict[int, Entrant] = {}  # those of them that must be asked
        self.table: DriverTable = np.zeros(0, DRIVER)

    def rows_in_use(self, batch: RaceBatch) -> Integers:
        """By slot."""
        return np.concatenate(
            [batch.buffers(car)["driver"].ravel()[: batch.count] for car in self.cars]
        )

    def enrol(
        self, batch: RaceBatch, agents: "Sequence[Agent | None]", kept: Iterable[int]
    ) -> Integers:
        """The row of each agent. Those of other entrants are free again, unless they are `kept`."""
        wanted = {id(agent): agent for agent in agents if agent is not None}
        kept = set(kept)
        entrants = {
            row: entrant
            for row, entrant in self.entrants.items()
            if row in kept or id(entrant.agent) in wanted
        }
        row_of = {id(entrant.agent): row for row, entrant in entrants.items()}
        free_rows = (row for row in itertools.count() if row not in entrants)
        if newcomers := [agent for key, agent in wanted.items() if key not in row_of]:
            from carrace_gym.rollout.entrants import Entrant  # a race with no agent loads none

            for agent, row in zip(newcomers, free_rows, strict=False):
                entrants[row] = Entrant(agent, batch, self.cars, self._is_fixed)
                row_of[id(agent)] = row
        self.link(batch, entrants)
        return np.array([row_of.get(id(agent), OUTSIDE) for agent in agents])

    def assign(self, batch: RaceBatch, agents: "Sequence[Agent | None]") -> None:
        """Give every slot its driver."""
        from carrace_gym.agents.population import in_teams  # an env with no agent needs none

        if self._is_fixed:
            agents = in_teams(agents)
        rows = self.enrol(batch, agents, ()).reshape(len(self.cars), -1)
        for car, own in zip(self.cars, rows, strict=True):
            batch.buffers(car)["driver"][np.divmod(batch.every_race, LANES)] = own
        self.follow_start(batch, of_all=True)

    def link(self, batch: RaceBatch, entrants: "dict[int, Entrant]") -> None:
        """Take these entrants, and fill in the table of their addresses."""
        table = np.zeros(max(entrants, default=-1) + 1, DRIVER)
        for row, entrant in entrants.items():
            table[row] = entrant.addresses(batch)
        self.table = table
        self.entrants = entrants
        self.in_python = {row: each for row, each in entrants.items() if each.in_python}
        if self.cars[0] == OPPONENT:
            is_spared = entrants and not any(each.reads_all_sensors for each in entrants.values())
            batch.sense_in_full(OPPONENT if is_spared else self.cars.stop)

    def follow_start(self, batch: RaceBatch, of_all: bool) -> None:
        """Each new race has drawn its drivers."""
        if not (self.in_python or (self.entrants and batch.has_skipping)):
            return
        rows = self.rows_in_use(batch)
        for row, entrant in self.entrants.items():
            entrant.take_slots(batch, np.flatnonzero(rows == row), of_all)

    def ask_python_agents(self, batch: RaceBatch) -> None:
        """Put their actions into their buffers."""
        for entrant in self.in_python.values():
            entrant.drive(batch)
