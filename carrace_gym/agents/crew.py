"""Who drives one of the two cars in each race of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.sim.actions import checked_actions
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.kernels import Integers
from carrace_gym.sim.race import DriverTable
from carrace_gym.sim.state import DRIVER, OUTSIDE


@dataclass
class _Guest:
    """An agent that runs in Python."""

    agent: Agent
    races: Integers
    state: Any


class Crew:
    """Compiled agents go in `table`, for the kernels to call. `act` asks the others."""

    def __init__(self, batch: RaceBatch, car: int, agents: Sequence[Agent | None]) -> None:
        self._batch = batch
        self._car = car
        self.guests: list[_Guest] = []
        self.assign(agents)

    def assign(self, agents: Sequence[Agent | None]) -> None:
        """Give each race its driver. An agent that stays keeps its memory."""
        self.agents = list(agents)
        members = {id(agent): agent for agent in agents if agent is not None}
        row_of = {key: row for row, key in enumerate(members)}
        rows = np.array([row_of.get(id(agent), OUTSIDE) for agent in agents])
        self._batch.set_in_cockpits("driver", self._car, np.arange(len(rows)), rows)
        self._members = list(members.values())
        self._fill_table()
        memories = {id(guest.agent): guest.state for guest in self.guests}
        self.guests = [
            _Guest(agent, np.flatnonzero(rows == row_of[key]), memories.get(key))
            for key, agent in members.items()
            if not isinstance(agent, Controller)
        ]

    def _fill_table(self) -> None:
        rows = [each.addresses() if isinstance(each, Controller) else (0, 0) for each in self._members]
        self.table: DriverTable = np.array(rows, DRIVER)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._fill_table()  # addresses do not survive copying

    def act(self) -> None:
        """Put the Python agents' actions into their cockpits."""
        batch = self._batch
        for guest in self.guests:
            # The state's layout is the agent's own affair, so it always gets the whole batch.
            reply = guest.agent.predict(
                batch.report(self._car)[0],
                state=guest.state,
                episode_start=batch.column("steps") == 0,
                deterministic=True,
            )
            method = f"{type(guest.agent).__name__}.predict"
            if not isinstance(reply, tuple) or len(reply) != 2:
                raise ValueError(f"{method} must return (actions, state), not {type(reply)}.")
            actions = checked_actions(np.atleast_1d(reply[0]), batch.count, f"{method}'s actions")
            batch.set_in_cockpits("action", self._car, guest.races, actions[guest.races])
            guest.state = reply[1]
