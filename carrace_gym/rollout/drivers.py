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
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.kernels import Integers, Observations
from carrace_gym.sim.layouts import Layout
from carrace_gym.sim.race import DriverTable
from carrace_gym.sim.state import DRIVER, OUTSIDE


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
    """Compiled agents go in `table`, for the kernels to call. `act` asks the others."""

    def __init__(
        self, batch: RaceBatch, car: int, agents: Sequence[Agent | None], for_good: bool = False
    ) -> None:
        """`for_good` promises that no race will change its driver."""
        self._for_good = for_good
        self.batch = batch
        self._car = car
        self.python_drivers: list[_PythonDriver] = []
        self.assign(agents)

    def assign(self, agents: Sequence[Agent | None]) -> None:
        """Give each race its driver. An agent that stays keeps its memory."""
        members = {id(agent): agent for agent in agents if agent is not None}
        check_layout(members.values(), self.batch.game.layout)
        self.agents = list(agents)
        row_of = {key: row for row, key in enumerate(members)}
        rows = np.array([row_of.get(id(agent), OUTSIDE) for agent in agents])
        self.batch.set_in_cockpits("driver", self._car, np.arange(len(rows)), rows)
        self._members = list(members.values())
        self._fill_table()
        staying, self.python_drivers = (
            {id(driver.agent): driver for driver in self.python_drivers},
            [],
        )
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
        layout = self.batch.game.layout
        rows = [
            each.addresses(layout) if isinstance(each, Controller) else (0, 0)
            for each in self._members
        ]
        self.table: DriverTable = np.array(rows, DRIVER)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._fill_table()  # addresses do not survive copying

    def check(self) -> None:
        """Raise if an added family has chosen a wrong action."""
        if self._has_added_family:
            check_compiled_actions(self.batch.blocks["buffers"][:, self._car])

    def act(self) -> None:
        """Put the Python agents' actions into their buffers."""
        self.check()
        if not self.python_drivers:
            return
        batch = self.batch
        obs, starting = batch.report(self._car)[0], batch.column("steps") == 0
        for driver in self.python_drivers:
            agent, layout = driver.agent, batch.game.layout
            if isinstance(agent, ObjectAgent) and agent.takes_batches(layout, in_turn=False):
                # A state's rows cannot be rearranged from outside, so an agent whose races may
                # change is shown all of them.
                shown = driver.races if self._for_good else np.arange(batch.count)
                actions, driver.state = agent.batch_actions(
                    obs[shown], driver.state, starting[shown]
                )
                own: Any = actions if self._for_good else actions[driver.races]
            else:
                own = self._race_by_race(driver, obs, starting)
            batch.set_in_cockpits("action", self._car, driver.races, own)

    def _race_by_race(
        self, driver: _PythonDriver, obs: Observations, starting: NDArray[np.bool_]
    ) -> list[int]:
        layout, races = self.batch.game.layout, driver.races.tolist()
        for race in driver.races[starting[driver.races]].tolist():
            if self.batch.count > 1 and race not in driver.copies:
                driver.copies[race] = driver.agent.own_copy(layout)
            driver.policies[race] = driver.copies.get(race, driver.agent).new_policy(layout)
        return [driver.policies[race](obs[race]) for race in races]
