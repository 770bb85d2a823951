"""An agent as one batch races it: what it is shown, how often it decides, and how it is called."""

import copy
import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from carrace_gym.agents.compatibility import (
    check_layout,
    layouts_of,
    own_layout,
    pixels_for,
    trained_with,
    uses_sticks,
)
from carrace_gym.agents.controller import Controller, check_compiled_actions
from carrace_gym.agents.interface import ActionArray, Agent
from carrace_gym.agents.python.adapters import BatchAgent, ObjectAgent, PythonAgent
from carrace_gym.agents.python.policies import Policy
from carrace_gym.io import migrations
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.car.actions import STICKS, Action
from carrace_gym.sim.functions.adapter import adapter_for
from carrace_gym.sim.functions.records import ENTRIES
from carrace_gym.sim.functions.trials import entries_added_by
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT, Layout
from carrace_gym.sim.state.arrays import Integers, Observations


def must_race_in_turn(agents: Iterable[Agent | None], layout: Layout) -> bool:
    """Whether one of them could carry something from one race into another beside it."""
    members = {id(agent): agent for agent in agents}.values()
    check_layout(members, layout)
    return any(
        not agent.takes_batches(own_layout(agent, layout), in_turn=True)
        for agent in members
        if isinstance(agent, PythonAgent)
    )


class _Slots(NamedTuple):
    numbers: Integers
    cars: Integers
    races: Integers


_NO_SLOTS = _Slots(*np.empty((3, 0), np.int64))


class Entrant:
    """An agent that may drive any of `cars`. Slots and `is_fixed` are those of `Drivers`."""

    def __init__(self, agent: Agent, batch: RaceBatch, cars: range, is_fixed: bool) -> None:
        config = batch.config
        trained = trained_with(agent)
        is_a_learner = cars[0] < batch.learners
        self.agent = agent
        self.cars = cars
        self.layout = own_layout(agent, batch.layout)
        self.reads_all_sensors = ANY_CIRCUIT not in layouts_of(agent)

        self.observe = (trained.observe or config.function(ENTRIES)) if self.layout.added else None
        if self.observe and entries_added_by(self.observe, self.layout) != self.layout.added:
            raise ValueError(
                f"This agent needs {self.layout.added} added entries, which {self.observe} does "
                "not give."
            )
        follows_the_race = is_a_learner and config.frame_skip > 1
        self.frame_skip = config.frame_skip if follows_the_race else trained.frame_skip
        self._flag_frames = self.frame_skip
        if trained.frame_skip > 1 and migrations.saw_flags_of_one_frame(getattr(agent, "made", {})):
            self._flag_frames = 1
        if self.frame_skip > 1:
            batch.need("flags")
        if uses_sticks(agent):
            batch.need("sticks")

        self.actions = STICKS if uses_sticks(agent) else batch.ground.actions
        self.asked: Any = agent  # what Python calls, if the kernels cannot
        if isinstance(agent, Controller) and self.observe and not self.observe.is_compiled:
            self.asked = BatchAgent(agent.seeing(self.layout), (self.layout,), agent.family.actions)
        self.in_python = not isinstance(self.asked, Controller)
        self.pixels = pixels_for(self.asked, config.frames if is_a_learner else None)

        self._is_fixed = is_fixed
        self._slots = _NO_SLOTS
        self._state: object = None  # if it takes batches
        self._policies: dict[int, Policy] = {}  # if not, by slot
        self._copies: dict[int, PythonAgent] = {}
        self._held: Any = {}  # its last actions

    @property
    def is_users_compiled(self) -> bool:
        return not self.in_python and not self.asked.family.is_built_in

    def copy(self, copies: int = 1) -> "Entrant":
        """With its memory. Several `copies` of that of a single race go to as many races."""
        if not self.in_python:
            return self  # its memory is in the blocks
        twin = copy.copy(self)
        twin.asked = self.asked.own_copy(self.layout)
        if self._takes_batches:
            if copies > 1 and (twin.asked is not self.asked or self._state is not None):
                raise ValueError(
                    f"The opponent {self.asked.name} takes all races at once and remembers, so its "
                    "race cannot be copied into many. Give it as a class that drives one car."
                )
            twin._state = copy.deepcopy(self._state)
            return twin
        twin._policies, twin._copies, twin._held = {}, {}, {}
        for slot, policy in self._policies.items():
            agent = self._copies.get(slot, self.asked)
            for place in range(slot * copies, (slot + 1) * copies):
                if copies > 1 or slot in self._copies:
                    twin._copies[place] = agent.own_copy(self.layout)
                own = twin._copies.get(place, twin.asked)
                twin._policies[place] = copy.deepcopy(policy, {id(agent.code): own.code})
                twin._held[place] = self._held[slot]
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Entrant":
        return self.copy()

    def addresses(self, batch: RaceBatch) -> tuple[int, ...]:
        """Its row of the table of drivers: see `DRIVER`."""
        code = (0, 0) if self.in_python else self.asked.addresses(self.layout)
        if self.in_python or (self.observe is None and self.frame_skip == 1):
            return *code, 0, 0, 0, 0, 0
        adding = batch.hooks.adding(self.observe, self.layout).addresses if self.observe else (0, 0)
        adapter = adapter_for(batch.block_type).address
        return *code, adapter, *adding, len(self.layout.base.entries), self.frame_skip

    def take_slots(self, batch: RaceBatch, slots: Integers, of_all: bool) -> None:
        """It keeps its memory unless all races begin anew, so that a seed fixes the race."""
        cars, races = np.divmod(slots, batch.count)
        self._slots = _Slots(slots, self.cars[0] + cars, races)
        if of_all:
            self._state = None
        batch.set_skip(self._slots.cars, races, self._flag_frames)

    def drive(self, batch: RaceBatch) -> None:
        """Ask a Python agent, and put its actions into its slots."""
        slots, cars, races = self._slots
        if not len(slots):
            return
        steps = batch.steps
        seen = batch.observe_as(self.cars[0], self.layout, self.observe)
        if len(self.cars) > 1:
            others = [batch.observe_as(car, self.layout, self.observe) for car in self.cars[1:]]
            seen = np.concatenate([seen, *others])
            steps = np.concatenate([steps] * len(self.cars))
        if self.pixels:
            seen = self.pixels.rows(batch.frames(self.pixels, self.cars), seen)
        if self._takes_batches:
            actions = self._all_at_once(seen, steps)
        else:
            actions = np.array(self._one_by_one(seen, steps))
        batch.set_actions(cars, races, actions)

    @functools.cached_property
    def _takes_batches(self) -> bool:
        """Where races begin apart, a batch could not skip frames in some of them only."""
        return (
            isinstance(self.asked, ObjectAgent)
            and (self._is_fixed or self.frame_skip == 1)
            and self.asked.takes_batches(self.layout, in_turn=False)
        )

    def _all_at_once(self, seen: Observations, steps: Integers) -> ActionArray:
        """Only it can rearrange the rows of its state, so it sees every slot that it may get."""
        slots = self._slots.numbers
        has_all = len(slots) == len(seen)
        if self.frame_skip == 1 or steps.max() % self.frame_skip == 0:
            if self._is_fixed and not has_all:
                seen, steps = seen[slots], steps[slots]
            self._held, self._state = self.asked.batch_actions(
                seen, self._state, steps == 0, self.actions
            )
        actions: ActionArray = self._held if self._is_fixed or has_all else self._held[slots]
        return actions

    def _one_by_one(self, seen: Observations, steps: Integers) -> list[Action]:
        slots = self._slots.numbers.tolist()
        for slot, step in zip(slots, steps[self._slots.numbers].tolist(), strict=True):
            if step == 0:
                if len(seen) > 1 and slot not in self._copies:
                    self._copies[slot] = self.asked.own_copy(self.layout)
                agent = self._copies.get(slot, self.asked)
                self._policies[slot] = agent.new_policy(self.layout, self.actions)
            if step % self.frame_skip == 0:
                self._held[slot] = self._policies[slot](seen[slot])
        return [self._held[slot] for slot in slots]


def check_actions(batch: RaceBatch, cars: range, entrants: Iterable[Entrant]) -> None:
    """Raise if a user's compiled driver has failed, or has chosen a wrong action."""
    suspects = [(each.asked, each.layout) for each in entrants if each.is_users_compiled]
    for car in cars:
        check_compiled_actions(batch.buffers(car), suspects)
