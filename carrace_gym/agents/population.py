"""A population of a user's own networks, which one call of one function drives."""

import functools
import reprlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.agents.compatibility import trained_with
from carrace_gym.agents.interface import ActionArray, Agent, StateWatch
from carrace_gym.agents.python.adapters import BatchAgent
from carrace_gym.sim.car.actions import KEYS, ActionSpec
from carrace_gym.sim.pixels.options import as_observed
from carrace_gym.sim.state.arrays import Flags, Integers, Observations
from carrace_gym.validation.checks import whole_number

Arrays: TypeAlias = Any  # an array or a tensor of any library, or a tuple or a dict of such
Memory: TypeAlias = NDArray[np.float32] | None  # shape (members, races, size)


def _mapped(function: Callable[[Arrays], Arrays], arrays: Arrays) -> Arrays:
    if isinstance(arrays, Mapping):
        return {name: _mapped(function, each) for name, each in arrays.items()}
    if isinstance(arrays, tuple):
        make = getattr(arrays, "_make", tuple)  # a named tuple keeps its names
        return make(_mapped(function, each) for each in arrays)
    return function(arrays)


def _shapes_of(arrays: Arrays) -> list[tuple[int, ...]]:
    shapes: list[tuple[int, ...]] = []
    _mapped(lambda each: shapes.append(tuple(getattr(each, "shape", ()))), arrays)
    return shapes


@dataclass(eq=False)
class _Networks:
    """Some `members` of a population, with the parameters of all."""

    policy: Callable[..., Any]
    name: str
    parameters: Arrays
    memory: int
    members: Integers
    _watch: StateWatch = field(default_factory=StateWatch, init=False)

    @functools.cached_property
    def _own_parameters(self) -> Arrays:
        return _mapped(lambda each: each[self.members], self.parameters)

    def chosen(self, seen: Arrays, memory: Memory, starting: Flags) -> tuple[ActionArray, Memory]:
        """Call the policy. The first two axes of each array are the member and the race."""
        if not self.memory:
            reply = self.policy(self._own_parameters, seen)
            return self._as_actions(reply, starting.shape), None
        shape = (*starting.shape, self.memory)
        if memory is None:
            memory = np.zeros(shape, np.float32)
        else:
            memory = memory.copy()  # the policy may write to it, and a caller may keep its state
            if np.count_nonzero(starting):
                memory[starting] = 0
        reply = self.policy(self._own_parameters, seen, memory)
        if not isinstance(reply, tuple) or len(reply) != 2:
            raise ValueError(f"{self.name} has a memory, so it must return (actions, memory).")
        memory = np.asarray(reply[1], np.float32)
        if memory.shape != shape:
            raise ValueError(
                f"{self.name} must return its memory in the shape that it was given, {shape}, "
                f"not {memory.shape}."
            )
        return self._as_actions(reply[0], starting.shape), memory

    def _as_actions(self, reply: ArrayLike, shape: tuple[int, ...]) -> ActionArray:
        if isinstance(reply, tuple):
            raise ValueError(
                f"{self.name} must return one array of actions, not a tuple. For it to keep a "
                "state, give its Population a memory."
            )
        actions = np.asarray(reply)
        if actions.shape not in (shape, (*shape, 2)):
            raise ValueError(
                f"{self.name} must return an action for each member and race: shape {shape}, or "
                f"{(*shape, 2)} for continuous actions, not {actions.shape}."
            )
        return actions

    def predict(
        self,
        observation: Arrays,
        state: Memory = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[ActionArray, Memory]:
        """For one member. The state is its memory."""
        if not isinstance(observation, Mapping):
            observation = np.asarray(observation)
        shape = _shapes_of(observation)[0]
        is_single = len(shape) in (1, 3)  # a row of sensors, or a frame
        new_axes = (0, 1) if is_single else 0
        starting = np.zeros((1, 1 if is_single else shape[0]), np.bool_)
        if episode_start is not None:
            starting[:] = episode_start
        if state is not None and np.shape(state) != (*starting.shape, self.memory):
            raise ValueError(
                f"state must be None, or what predict last returned for {starting.size} "
                "observation(s)."
            )
        self._watch.notice(state, episode_start, remembers=self.memory > 0)
        seen = _mapped(lambda each: np.expand_dims(each, new_axes).copy(), observation)
        actions, state = self.chosen(seen, state, starting)
        return actions[0, 0, ...] if is_single else actions[0], state


class Member(BatchAgent):
    """One of a population. It is an agent by itself, and races with the others in one call."""

    code: _Networks

    def __init__(self, networks: _Networks) -> None:
        super().__init__(networks, (), KEYS)
        self.name = f"{networks.name}[{networks.members[0]}]"


class Population(Sequence[Agent]):
    """Many agents with one architecture of your own, which one call of a function drives.

    Give it wherever a list of agents is scored, as to `Objective.of_agents` or `task.scores`.
    `population[i]` is an agent like any other.

    Args:
        policy: `policy(parameters, observations)` gets float32 observations of shape
            (members, races, entries). It returns whole numbers of shape (members, races), or
            continuous actions of shape (members, races, 2). A call may be for only some members,
            and then `parameters` has only their rows.
        parameters: An array or a tensor with a row for each member, or a tuple or a dict of
            those. They are copied.
        memory: How many numbers a recurrent policy keeps in a race. It is then called as
            `policy(parameters, observations, memory)`, and returns `(actions, memory)`. The memory
            is float32 of shape (members, races, memory), and zero when a race begins.
    """

    def __init__(self, policy: Callable[..., Any], parameters: Arrays, memory: int = 0) -> None:
        if not callable(policy):
            raise TypeError(
                "policy must be a function of (parameters, observations), not "
                f"{reprlib.repr(policy)}."
            )
        shapes = _shapes_of(parameters)
        if not shapes or not all(shapes):
            raise TypeError(
                "parameters must be an array or a tensor with a row for each member, or a tuple "
                f"or a dict of those, not {reprlib.repr(parameters)}. Stack a list of members, "
                "and make a list of layers a tuple."
            )
        if len({shape[0] for shape in shapes}) > 1 or not shapes[0][0]:
            raise ValueError(
                "The first axis of all parameters must be the members, of which there is at "
                f"least one. Their shapes are {reprlib.repr(shapes)}."
            )
        members = np.arange(shapes[0][0])
        name = getattr(policy, "__name__", type(policy).__name__)
        copied = _mapped(lambda each: each[members], parameters)
        memory = whole_number("memory", memory, 0, 1_000_000)
        self._members = [
            Member(_Networks(policy, name, copied, memory, own)) for own in members[:, None]
        ]

    def __len__(self) -> int:
        return len(self._members)

    @overload
    def __getitem__(self, index: int) -> Agent: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Agent]: ...
    def __getitem__(self, index: int | slice) -> Agent | Sequence[Agent]:
        return self._members[index]

    def __repr__(self) -> str:
        return f"<population of {len(self)} {self._members[0].code.name}>"


class _Team(BatchAgent):
    """Members of one population as one agent, for a batch that has a row for each `driver`."""

    code: _Networks

    def __init__(self, drivers: Sequence[Member]) -> None:
        first = drivers[0]
        by_row = np.concatenate([each.code.members for each in drivers])
        members, counts = np.unique(by_row, return_counts=True)
        super().__init__(replace(first.code, members=members), (), KEYS)
        self.made = first.made
        self.guard = first.guard
        # A member with fewer races than another sees its last one again, to fill the array.
        races = np.arange(counts.max())
        is_real = races < counts[:, None]
        order = np.argsort(by_row, kind="stable")
        self._rows = order[is_real.cumsum().reshape(is_real.shape) - 1]  # by member and race
        self._places = np.flatnonzero(is_real)[np.argsort(order)]  # of each row among those

    def batch_actions(
        self, observations: Observations, state: Memory, starting: Flags, spec: ActionSpec
    ) -> tuple[ActionArray, Memory]:
        seen = as_observed(observations.take(self._rows, axis=0))
        actions, state = self.guard(self.code.chosen)(seen, state, starting[self._rows])
        by_row = actions.reshape(-1, *actions.shape[2:]).take(self._places, axis=0)
        try:
            return spec.checked_batch(by_row, len(by_row)), state
        except ValueError:
            self.guard(self._name_the_fault)(actions, spec)
            raise

    def _name_the_fault(self, actions: ActionArray, spec: ActionSpec) -> None:
        for member, own in zip(self.code.members, actions, strict=True):
            try:
                spec.checked_batch(own, len(own), f"{self.code.name}'s actions for member {member}")
            except ValueError as error:
                raise error from None


def in_teams(agents: Sequence[Agent | None]) -> list[Agent | None]:
    """The drivers of a batch's slots, with one agent in place of all members of a population."""
    joined = list(agents)
    members = {id(each): each for each in agents if type(each) is Member}
    # Members that are raced with different functions or frame skips cannot share a call.
    teams = {key: (id(each.code.parameters), trained_with(each)) for key, each in members.items()}
    slots_of: dict[object, list[int]] = defaultdict(list)
    for slot, agent in enumerate(agents if members else ()):
        if id(agent) in members:
            slots_of[teams[id(agent)]].append(slot)
    for slots in slots_of.values():
        team = _Team([members[id(agents[slot])] for slot in slots])
        for slot in slots:
            joined[slot] = team
    return joined
