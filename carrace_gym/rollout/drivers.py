"""Who drives one of the two cars in each race of a batch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.compatibility import check_layout
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.family import check_compiled_actions
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.python.adapters import ObjectAgent, PythonAgent
from carrace_gym.agents.python.policies import Policy
from carrace_gym.sim.arrays import Integers, Observations
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.layouts import Layout
from carrace_gym.sim.state import DRIVER, LANES, OUTSIDE, DriverTable


def must_race_in_turn(agents: Iterable[Agent | None], layout: Layout) -> bool:
    """Whether one of them could carry something from one race into another beside it."""
    members = {id(agent): agent for agent in agents}.values()
    check_layout(members, layout)
    return any(
        isinstance(agent, PythonAgent) and not agent.takes_batches(layout, in_turn=True)
        for agent in members
    )


@dataclass
class _PythonDriver:
    """An agent that runs in Python, with what it keeps for its races."""

    agent: PythonAgent
    races: Integers
    state: Any = None  # if it takes batches
    policies: dict[int, Policy] = field(default_factory=dict)  # if not, by race
    copies: dict[int, PythonAgent] = field(default_factory=dict)


class Drivers:
    """Compiled agents go in `table`, for the kernels to call. Python agents must be asked."""

    def __init__(self, batch: RaceBatch, car: int, is_fixed: bool) -> None:
        # It is given the batch at each call: a cycle would keep a finished batch in memory.
        self._car, self._is_fixed = car, is_fixed
        self._layout = batch.ground.layout
        self.agents: list[Agent | None] = [None] * batch.count
        self.python_drivers: list[_PythonDriver] = []
        self._members: list[Agent] = []
        self._has_added_family = self.needs_python = False
        self._fill_table()

    def assign(self, batch: RaceBatch, races: Integers, agents: Sequence[Agent | None]) -> None:
        """Give some races their drivers. An agent keeps its memory unless all races begin anew."""
        if len(races) == len(self.agents):
            self.agents = list(agents)
            for driver in self.python_drivers:
                driver.state = None  # so a seed fixes the race
        else:
            for race, agent in zip(races.tolist(), agents, strict=True):
                self.agents[race] = agent
        members = {id(agent): agent for agent in self.agents if agent is not None}
        check_layout(members.values(), self._layout)
        row_of = {key: row for row, key in enumerate(members)}
        rows = np.full(len(self.agents), OUTSIDE)
        if members:
            rows[:] = [row_of.get(id(agent), OUTSIDE) for agent in self.agents]
        batch.buffers(self._car)["driver"][np.divmod(batch.every_race, LANES)] = rows
        self._members = list(members.values())
        self._fill_table()
        staying = {id(driver.agent): driver for driver in self.python_drivers}
        self.python_drivers = []
        for key, agent in members.items():
            if isinstance(agent, PythonAgent):
                races = np.flatnonzero(rows == row_of[key])
                self.python_drivers.append(staying.get(key) or _PythonDriver(agent, races))
                self.python_drivers[-1].races = races
        self._has_added_family = any(
            isinstance(each, Controller) and not each.family.is_built_in for each in self._members
        )
        self.needs_python = bool(self.python_drivers) or self._has_added_family

    def _fill_table(self) -> None:
        rows = [
            each.addresses(self._layout) if isinstance(each, Controller) else (0, 0)
            for each in self._members
        ]
        self.table: DriverTable = np.array(rows, DRIVER)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._fill_table()  # addresses do not survive copying

    def check(self, batch: RaceBatch) -> None:
        """Raise if an added family has chosen a wrong action."""
        if self._has_added_family:
            check_compiled_actions(batch.buffers(self._car))

    def ask_python_agents(self, batch: RaceBatch) -> None:
        """Put the Python agents' actions into their buffers."""
        self.check(batch)
        if not self.python_drivers:
            return
        obs, starting = batch.observe(self._car)[0], batch.steps == 0
        for driver in self.python_drivers:
            agent, layout = driver.agent, self._layout
            if isinstance(agent, ObjectAgent) and agent.takes_batches(layout, in_turn=False):
                # A state's rows cannot be rearranged from outside, so an agent whose races may
                # change is shown all of them.
                shown = driver.races if self._is_fixed else np.arange(batch.count)
                actions, driver.state = agent.batch_actions(
                    obs[shown], driver.state, starting[shown]
                )
                own: Any = actions if self._is_fixed else actions[driver.races]
            else:
                own = self._race_by_race(driver, obs, starting)
            batch.set_actions(self._car, driver.races, own)

    def _race_by_race(
        self, driver: _PythonDriver, obs: Observations, starting: NDArray[np.bool_]
    ) -> list[int]:
        layout, races = self._layout, driver.races.tolist()
        for race in driver.races[starting[driver.races]].tolist():
            if len(self.agents) > 1 and race not in driver.copies:
                driver.copies[race] = driver.agent.own_copy(layout)
            driver.policies[race] = driver.copies.get(race, driver.agent).new_policy(layout)
        return [driver.policies[race](obs[race]) for race in races]
