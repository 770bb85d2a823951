"""Who drives one of the two cars in each race of a batch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.family import check_compiled_actions
from carrace_gym.agents.fitting import check_readings
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.policies import Policy
from carrace_gym.agents.python import ObjectAgent, PythonAgent
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.kernels import Integers, Observations
from carrace_gym.sim.layouts import Layout
from carrace_gym.sim.race import DriverTable
from carrace_gym.sim.state import DRIVER, OUTSIDE


def must_race_in_turn(agents: Iterable[Agent | None], layout: Layout) -> bool:
    """Whether one of them could carry something from one race into another beside it."""
    members = {id(agent): agent for agent in agents}.values()
    check_readings(members, layout)
    return any(
        isinstance(agent, PythonAgent) and not agent.takes_batches(layout, in_turn=True)
        for agent in members
    )


@dataclass
class _Guest:
    """An agent that runs in Python, with what it keeps for its races."""

    agent: PythonAgent
    races: Integers
    state: Any = None  # if it takes batches
    policies: dict[int, Policy] = field(default_factory=dict)  # if not, by race
    copies: dict[int, PythonAgent] = field(default_factory=dict)


class Crew:
    """Compiled agents go in `table`, for the kernels to call. `act` asks the others."""

    def __init__(
        self, batch: RaceBatch, car: int, agents: Sequence[Agent | None], for_good: bool = False
    ) -> None:
        """`for_good` promises that no race will change its driver."""
        self._for_good = for_good
        self.batch = batch
        self._car = car
        self.guests: list[_Guest] = []
        self.assign(agents)

    def assign(self, agents: Sequence[Agent | None]) -> None:
        """Give each race its driver. An agent that stays keeps its memory."""
        members = {id(agent): agent for agent in agents if agent is not None}
        check_readings(members.values(), self.batch.game.layout)
        self.agents = list(agents)
        row_of = {key: row for row, key in enumerate(members)}
        rows = np.array([row_of.get(id(agent), OUTSIDE) for agent in agents])
        self.batch.set_in_cockpits("driver", self._car, np.arange(len(rows)), rows)
        self._members = list(members.values())
        self._fill_table()
        staying, self.guests = {id(guest.agent): guest for guest in self.guests}, []
        for key, agent in members.items():
            if isinstance(agent, PythonAgent):
                races = np.flatnonzero(rows == row_of[key])
                self.guests.append(staying.get(key) or _Guest(agent, races))
                self.guests[-1].races = races
        self._has_added_family = any(
            isinstance(each, Controller) and not each.family.is_built_in for each in self._members
        )
        self.needs_python = bool(self.guests) or self._has_added_family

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
            check_compiled_actions(self.batch.blocks["cockpits"][:, self._car])

    def act(self) -> None:
        """Put the Python agents' actions into their cockpits."""
        self.check()
        if not self.guests:
            return
        batch = self.batch
        seen, starting = batch.report(self._car)[0], batch.column("steps") == 0
        for guest in self.guests:
            agent, layout = guest.agent, batch.game.layout
            if isinstance(agent, ObjectAgent) and agent.takes_batches(layout, in_turn=False):
                # A state's rows cannot be rearranged from outside, so an agent whose races may
                # change is shown all of them.
                shown = guest.races if self._for_good else np.arange(batch.count)
                actions, guest.state = agent.batch_actions(
                    seen[shown], guest.state, starting[shown]
                )
                own: Any = actions if self._for_good else actions[guest.races]
            else:
                own = self._race_by_race(guest, seen, starting)
            batch.set_in_cockpits("action", self._car, guest.races, own)

    def _race_by_race(
        self, guest: _Guest, seen: Observations, starting: NDArray[np.bool_]
    ) -> list[int]:
        layout, races = self.batch.game.layout, guest.races.tolist()
        for race in guest.races[starting[guest.races]].tolist():
            if self.batch.count > 1 and race not in guest.copies:
                guest.copies[race] = guest.agent.own_copy(layout)
            guest.policies[race] = guest.copies.get(race, guest.agent).new_policy(layout)
        return [guest.policies[race](seen[race]) for race in races]
