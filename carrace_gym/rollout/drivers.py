"""Who drives the learner's car, or the others, in each race of a batch."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.compatibility import (
    check_layout,
    layouts_of,
    own_layout,
    pixels_for,
    trained_with,
    uses_sticks,
)
from carrace_gym.agents.controller import Controller, check_compiled_actions
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.python.adapters import BatchAgent, ObjectAgent, PythonAgent
from carrace_gym.agents.python.policies import Policy
from carrace_gym.io import migrations
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.car.actions import STICKS, ActionSpec
from carrace_gym.sim.functions.records import ENTRIES, CarFunction
from carrace_gym.sim.functions.trials import entries_added_by
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT, Layout
from carrace_gym.sim.pixels.frames import Pixels
from carrace_gym.sim.state.arrays import Integers, Observations
from carrace_gym.sim.state.blocks import DRIVER, LANES, OPPONENT, OUTSIDE, DriverTable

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
    observe: CarFunction | None
    frame_skip: int
    pixels: Pixels | None
    slots: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    state: Any = None  # if it takes batches
    policies: dict[int, Policy] = field(default_factory=dict)  # if not, by slot
    copies: dict[int, PythonAgent] = field(default_factory=dict)
    held: Any = field(default_factory=dict)  # its last actions


class Drivers:
    """Compiled agents go in `table`, for the kernels to call. Python agents must be asked.

    Each agent has a row, which a car's buffers name. A slot is one of `cars` in one race, numbered
    as `by_car` lists them.
    """

    def __init__(self, cars: range, is_fixed: bool) -> None:
        # It is given the batch at each call: a cycle would keep a finished batch in memory.
        self.cars, self._is_fixed = cars, is_fixed
        self.members: list[Agent | None] = []  # by row
        self.python_drivers: dict[int, _PythonDriver] = {}
        self.table: DriverTable = np.zeros(0, DRIVER)
        self.users_compiled: list[tuple[Controller, Layout]] = []  # with what each is shown
        self._flag_frames: dict[int, int] = {}  # by row: how many frames its flags cover
        self.needs_python = False

    def rows_in_use(self, batch: RaceBatch) -> Integers:
        """By slot."""
        return np.concatenate(
            [batch.buffers(car)["driver"].ravel()[: batch.count] for car in self.cars]
        )

    def enrol(
        self, batch: RaceBatch, agents: Sequence[Agent | None], kept: Iterable[int]
    ) -> Integers:
        """The row of each agent. Those of other members are free again, unless they are `kept`."""
        members = {id(agent): agent for agent in agents if agent is not None}
        check_layout(members.values(), batch.layout)
        staying = set(kept)
        row_of = {
            id(each): row
            for row, each in enumerate(self.members)
            if id(each) in members or row in staying
        }
        free = (row for row in itertools.count() if row not in staying)
        staying.update(row_of.values())
        by_row = {row: self.members[row] for row in row_of.values()}
        self.python_drivers = {
            row: each for row, each in self.python_drivers.items() if row in by_row
        }
        for key, agent in members.items():
            if key not in row_of:
                by_row[row_of.setdefault(key, next(free))] = agent
        self.members = [by_row.get(row) for row in range(max(by_row, default=-1) + 1)]
        self.link(batch)
        return np.array([row_of.get(id(agent), OUTSIDE) for agent in agents])

    def assign(self, batch: RaceBatch, agents: Sequence[Agent | None]) -> None:
        """Give every slot its driver."""
        rows = self.enrol(batch, agents, ()).reshape(len(self.cars), -1)
        for car, own in zip(self.cars, rows, strict=True):
            batch.buffers(car)["driver"][np.divmod(batch.every_race, LANES)] = own
        self.follow_start(batch, of_all=True)

    def link(self, batch: RaceBatch) -> None:
        """Fill in the table of addresses."""
        rows = [self._row(batch, row, agent) for row, agent in enumerate(self.members)]
        self.table = np.array(
            [(*row, *[0] * (len(DRIVER.names or ()) - len(row))) for row in rows], DRIVER
        )
        self.users_compiled = [
            (each, own_layout(each, batch.layout))
            for each in self.members
            if isinstance(each, Controller) and not each.family.is_built_in
        ]
        if self.cars[0] == OPPONENT:
            needs = [ANY_CIRCUIT not in layouts_of(each) for each in self.members if each]
            batch.sense_in_full(self.cars.stop if any(needs) or not needs else OPPONENT)
        self.needs_python = bool(self.python_drivers or self.users_compiled)

    def _row(self, batch: RaceBatch, row: int, agent: Agent | None) -> tuple[int, ...]:
        if agent is None or row in self.python_drivers:
            return ()
        layout, (observe, skip, _) = own_layout(agent, batch.layout), trained_with(agent)
        observe = (observe or batch.config.function(ENTRIES)) if layout.added else None
        if observe and entries_added_by(observe, layout) != layout.added:
            raise ValueError(
                f"This agent needs {layout.added} added entries, which {observe} does not give."
            )
        is_of_one_frame = skip > 1 and migrations.saw_flags_of_one_frame(getattr(agent, "made", {}))
        if batch.config.frame_skip > 1 and self.cars[0] < batch.learners:
            skip = batch.config.frame_skip
        if skip > 1 or row in self._flag_frames:
            self._flag_frames[row] = 1 if is_of_one_frame else skip
        if uses_sticks(agent):
            batch.need("sticks")
        if isinstance(agent, Controller) and observe and not observe.is_compiled:
            agent = BatchAgent(agent.seeing(layout), (layout,), agent.family.actions)
        if not isinstance(agent, Controller):
            actions = STICKS if uses_sticks(agent) else batch.ground.actions
            own = cast(PythonAgent, agent)
            pixels = pixels_for(own, batch.config.frames if self.cars[0] < batch.learners else None)
            self.python_drivers[row] = _PythonDriver(own, layout, actions, observe, skip, pixels)
            return ()
        if observe is None and skip == 1:
            return agent.addresses(layout)
        adding = batch.hooks.adding(observe, layout).addresses if observe else (0, 0)
        return *agent.addresses(layout), batch.adapter, *adding, len(layout.base.entries), skip

    def follow_start(self, batch: RaceBatch, of_all: bool) -> None:
        """Find each Python agent's slots. It keeps its memory unless all races begin anew."""
        for row, driver in self.python_drivers.items():
            driver.slots = np.flatnonzero(self.rows_in_use(batch) == row)
            driver.state = None if of_all else driver.state  # so a seed fixes the race
        if self._flag_frames:
            rows = self.rows_in_use(batch).reshape(len(self.cars), -1)
            frames = np.array([self._flag_frames.get(row, 1) for row in range(len(self.members))])
            for car, own in zip(self.cars, rows, strict=True):
                races = np.flatnonzero(own != OUTSIDE)
                batch.set_skip(car, races, frames[own[races]])

    def check(self, batch: RaceBatch) -> None:
        """Raise if a user's family has failed, or has chosen a wrong action."""
        for car in self.cars if self.users_compiled else ():
            check_compiled_actions(batch.buffers(car), self.users_compiled)

    def ask_python_agents(self, batch: RaceBatch) -> None:
        """Put the Python agents' actions into their buffers."""
        self.check(batch)
        for driver in (each for each in self.python_drivers.values() if len(each.slots)):
            steps = np.concatenate([batch.steps] * len(self.cars))
            seen = [batch.observe_as(car, driver.layout, driver.observe) for car in self.cars]
            obs, agent = np.concatenate(seen), driver.agent
            if driver.pixels:
                obs = driver.pixels.rows(batch.frames(driver.pixels, self.cars), obs)
            # A state's rows cannot be rearranged from outside, so an agent whose races may change
            # is shown all of them; and it cannot skip frames in some of them only.
            if (
                isinstance(agent, ObjectAgent)
                and (self._is_fixed or driver.frame_skip == 1)
                and agent.takes_batches(driver.layout, in_turn=False)
            ):
                shown = driver.slots if self._is_fixed else np.arange(len(obs))
                if steps.max() % driver.frame_skip == 0:
                    driver.held, driver.state = agent.batch_actions(
                        obs[shown], driver.state, steps[shown] == 0, driver.actions
                    )
                own: Any = driver.held if self._is_fixed else driver.held[driver.slots]
            else:
                own = np.array(self._one_by_one(driver, obs, steps))
            self._put(batch, driver.slots, own)

    def _put(self, batch: RaceBatch, slots: Integers, actions: NDArray[Any]) -> None:
        if len(self.cars) == 1:
            batch.set_actions(self.cars[0], slots, actions)
            return
        cars, races = np.divmod(slots, batch.count)
        for index, car in enumerate(self.cars):
            batch.set_actions(car, races[cars == index], actions[cars == index])

    def _one_by_one(self, driver: _PythonDriver, obs: Observations, steps: Integers) -> list[Any]:
        slots = driver.slots.tolist()
        for slot, step in zip(slots, steps[driver.slots].tolist(), strict=True):
            if step == 0:
                if len(obs) > 1 and slot not in driver.copies:
                    driver.copies[slot] = driver.agent.own_copy(driver.layout)
                agent = driver.copies.get(slot, driver.agent)
                driver.policies[slot] = agent.new_policy(driver.layout, driver.actions)
            if step % driver.frame_skip == 0:
                driver.held[slot] = driver.policies[slot](obs[slot])
        return [driver.held[slot] for slot in slots]
