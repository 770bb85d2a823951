"""Who drives the learner's car, or the others, in each race of a batch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.compatibility import check_layout, own_layout, uses_sticks
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.family import check_compiled_actions
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.python.adapters import ObjectAgent, PythonAgent
from carrace_gym.agents.python.policies import Policy
from carrace_gym.sim.actions import STICKS, ActionSpec
from carrace_gym.sim.arrays import Integers, Observations
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.layouts import Layout
from carrace_gym.sim.state import DRIVER, LANES, OUTSIDE, DriverTable

# A race's opponents: an agent for each of the other cars, or one for all. None leaves a seat empty.
Lineup: TypeAlias = Agent | tuple[Agent | None, ...] | None


def by_car(lineups: Sequence[Lineup], cars: int) -> list[Agent | None]:
    """The first car's agent in each race, then the second's, and so on."""
    if cars == 1:
        return cast(list[Agent | None], list(lineups))
    return [
        each[car] if isinstance(each, tuple) else each for car in range(cars) for each in lineups
    ]


def must_race_in_turn(agents: Iterable[Agent | None], layout: Layout) -> bool:
    """Whether one of them could carry something from one race into another beside it."""
    members = {id(agent): agent for agent in agents}.values()
    check_layout(members, layout)
    return any(
        not agent.takes_batches(own_layout(agent, layout), in_turn=True)
        for agent in members
        if isinstance(agent, PythonAgent)
    )


@dataclass
class _PythonDriver:
    """An agent that runs in Python, with what it keeps for its cars."""

    agent: PythonAgent
    layout: Layout
    actions: ActionSpec
    slots: Integers = field(init=False)
    state: Any = None  # if it takes batches
    policies: dict[int, Policy] = field(default_factory=dict)  # if not, by slot
    copies: dict[int, PythonAgent] = field(default_factory=dict)


class Drivers:
    """Compiled agents go in `table`, for the kernels to call. Python agents must be asked.

    A slot is one of `cars` in one race, numbered as `by_car` lists them.
    """

    def __init__(self, batch: RaceBatch, cars: range, is_fixed: bool) -> None:
        # It is given the batch at each call: a cycle would keep a finished batch in memory.
        self.cars, self._is_fixed = cars, is_fixed
        self._layout = batch.ground.layout
        self.agents: list[Agent | None] = [None] * (len(cars) * batch.count)  # by slot
        self.python_drivers: list[_PythonDriver] = []
        self._members: list[Agent] = []
        self._has_added_family = self.needs_python = False
        self._fill_table()

    def assign(self, batch: RaceBatch, races: Integers, agents: Sequence[Agent | None]) -> None:
        """Give some races their drivers. An agent keeps its memory unless all races begin anew."""
        if len(races) == batch.count:
            self.agents = list(agents)
            for driver in self.python_drivers:
                driver.state = None  # so a seed fixes the race
        else:
            slots = np.add.outer(batch.count * np.arange(len(self.cars)), races)
            for slot, agent in zip(slots.ravel().tolist(), agents, strict=True):
                self.agents[slot] = agent
        members = {id(agent): agent for agent in self.agents if agent is not None}
        row_of = {key: row for row, key in enumerate(members)}
        rows = np.full(len(self.agents), OUTSIDE)
        if members:
            rows[:] = [row_of.get(id(agent), OUTSIDE) for agent in self.agents]
        self._members = list(members.values())
        self._fill_table()
        for car, own in zip(self.cars, rows.reshape(len(self.cars), -1), strict=True):
            batch.buffers(car)["driver"][np.divmod(batch.every_race, LANES)] = own
        if any(map(uses_sticks, self._members)):
            batch.allow_sticks()
        staying = {id(driver.agent): driver for driver in self.python_drivers}
        self.python_drivers = []
        for key, agent in members.items():
            if isinstance(agent, PythonAgent):
                actions = STICKS if uses_sticks(agent) else batch.ground.actions
                driver = staying.get(key) or _PythonDriver(
                    agent, own_layout(agent, self._layout), actions
                )
                driver.slots = np.flatnonzero(rows == row_of[key])
                self.python_drivers.append(driver)
        self._has_added_family = any(
            isinstance(each, Controller) and not each.family.is_built_in for each in self._members
        )
        self.needs_python = bool(self.python_drivers) or self._has_added_family

    def _fill_table(self) -> None:
        rows = [
            each.addresses(own_layout(each, self._layout))
            if isinstance(each, Controller)
            else (0, 0)
            for each in self._members
        ]
        self.table: DriverTable = np.array(rows, DRIVER)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._fill_table()  # addresses do not survive copying

    def check(self, batch: RaceBatch) -> None:
        """Raise if an added family has chosen a wrong action."""
        for car in self.cars if self._has_added_family else ():
            check_compiled_actions(batch.buffers(car))

    def ask_python_agents(self, batch: RaceBatch) -> None:
        """Put the Python agents' actions into their buffers."""
        self.check(batch)
        if not self.python_drivers:
            return
        seen = np.concatenate([batch.observe(car, in_full=True)[0] for car in self.cars])
        starting = np.concatenate([batch.steps == 0] * len(self.cars))
        for driver in self.python_drivers:
            agent, obs = driver.agent, seen[:, : len(driver.layout.entries)]
            if isinstance(agent, ObjectAgent) and agent.takes_batches(driver.layout, in_turn=False):
                # A state's rows cannot be rearranged from outside, so an agent whose races may
                # change is shown all of them.
                shown = driver.slots if self._is_fixed else np.arange(len(obs))
                actions, driver.state = agent.batch_actions(
                    obs[shown], driver.state, starting[shown], driver.actions
                )
                own: Any = actions if self._is_fixed else actions[driver.slots]
            else:
                own = np.array(self._one_by_one(driver, obs, starting))
            self._put(batch, driver.slots, own)

    def _put(self, batch: RaceBatch, slots: Integers, actions: NDArray[Any]) -> None:
        if len(self.cars) == 1:
            batch.set_actions(self.cars[0], slots, actions)
            return
        cars, races = np.divmod(slots, batch.count)
        for index, car in enumerate(self.cars):
            batch.set_actions(car, races[cars == index], actions[cars == index])

    def _one_by_one(
        self, driver: _PythonDriver, obs: Observations, starting: NDArray[np.bool_]
    ) -> list[Any]:
        for slot in driver.slots[starting[driver.slots]].tolist():
            if len(self.agents) > 1 and slot not in driver.copies:
                driver.copies[slot] = driver.agent.own_copy(driver.layout)
            agent = driver.copies.get(slot, driver.agent)
            driver.policies[slot] = agent.new_policy(driver.layout, driver.actions)
        return [driver.policies[slot](obs[slot]) for slot in driver.slots.tolist()]
