"""Who drives one of the two cars in each race of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.fitting import check_readings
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
        memories = {id(guest.agent): guest.state for guest in self.guests}
        self.guests = [
            _Guest(agent, np.flatnonzero(rows == row_of[key]), memories.get(key))
            for key, agent in members.items()
            if not isinstance(agent, Controller)
        ]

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

    def act(self) -> None:
        """Put the Python agents' actions into their cockpits."""
        batch = self.batch
        if not self.guests:
            return
        seen, starting = batch.report(self._car)[0], batch.column("steps") == 0
        for guest in self.guests:
            # A state's rows cannot be rearranged from outside, so an agent whose races may change
            # is shown all of them.
            shown = guest.races if self._for_good else np.arange(batch.count)
            reply = guest.agent.predict(
                seen[shown], state=guest.state, episode_start=starting[shown], deterministic=True
            )
            method = f"{type(guest.agent).__name__}.predict"
            if not isinstance(reply, tuple) or len(reply) != 2:
                raise ValueError(f"{method} must return (actions, state), not {type(reply)}.")
            actions = checked_actions(np.atleast_1d(reply[0]), len(shown), f"{method}'s actions")
            own = actions if self._for_good else actions[guest.races]
            batch.set_in_cockpits("action", self._car, guest.races, own)
            guest.state = reply[1]
