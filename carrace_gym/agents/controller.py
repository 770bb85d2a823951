"""A family and a genome: an agent that also has a compiled form."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.agents.family import RAISED, Family, Genome
from carrace_gym.agents.interface import ActionArray, StateWatch, explored
from carrace_gym.jit.compile import inline, kernel
from carrace_gym.jit.functions import Frozen
from carrace_gym.jit.intrinsics import call_at, stack_record
from carrace_gym.sim.car.actions import BY_STICKS, DRIVE, KEY_STICKS, STEER, nearest_key
from carrace_gym.sim.observation.circuit import MOST_RANGEFINDERS
from carrace_gym.sim.observation.layouts import (
    MOST_ADDED,
    USUAL_LAYOUTS,
    Layout,
    checked_observations,
    longest_layout,
)
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import LANES, MEMORY, MOST_CARS, Buffers, Records, buffers_type
from carrace_gym.sim.state.seeds import consecutive_seeds
from carrace_gym.sim.state.streams import Topic, hashed, of_seat
from carrace_gym.validation.checks import finite_array, whole_number

States: TypeAlias = Records  # of _STATE, an entry an observation

_STATE = np.dtype([("stream", np.uint64), ("memory", np.float32, MEMORY)], align=True)
_NO_STATES = np.empty(0, _STATE)
_LARGEST_GENE, _LARGEST_ENTRY = 1e9, 1e6
_MOST_SUSPECTS = 50  # of a population, that are tried for the line of an error
_OUT_OF_RANGE = 2**40  # no wrong action is this large
_FLOAT32, _INT64 = np.dtype(np.float32), np.dtype(np.int64)  # quicker than the types
# A driver that was compiled for one observation also reads the buffers of any longer one.
_LONGEST = max(len(longest_layout(rays, MOST_ADDED).entries) for rays in (0, MOST_RANGEFINDERS))
_scratch_buffers = stack_record(buffers_type(_LONGEST))


@inline
def _clear(buffers: Buffers, lane: int) -> None:
    buffers.action[lane] = buffers.stream[lane] = 0
    for stick in (DRIVE, STEER):
        buffers.sticks[stick, lane] = buffers.controls[stick, lane] = 0
    for slot in range(MEMORY):
        buffers.memory[lane, slot] = 0


@kernel
def _decide(
    code: int,
    parameters: NDArray[np.float32],
    count: int,
    observations: Observations,
    states: States,
    actions: ActionArray,
) -> int:
    """Returns 0, `_OUT_OF_RANGE`, or a driver's wrong action. The arrays are flat.

    Python would take longer to check one observation, or to make the buffers, than to call this.
    """
    is_in_range = True
    for index in range(len(observations)):
        is_in_range &= abs(observations[index]) <= _LARGEST_ENTRY
    if not is_in_range:
        return _OUT_OF_RANGE
    buffers = _scratch_buffers()
    buffers.wrong_action = 0
    for first in range(0, count, LANES):
        lanes, width = min(LANES, count - first), len(observations) // count
        for lane in range(lanes):
            _clear(buffers, lane)
            if len(states):
                buffers.stream[lane] = states[first + lane].stream
                for slot in range(MEMORY):
                    buffers.memory[lane, slot] = states[first + lane].memory[slot]
            row = observations[(first + lane) * width :]
            for entry in range(min(width, len(buffers.observation))):
                buffers.observation[entry, lane] = row[entry]
        call_at(code, (buffers, 0, lanes, parameters.ctypes.data))
        for lane in range(lanes):
            if len(states):
                states[first + lane].stream = buffers.stream[lane]
                for slot in range(MEMORY):
                    states[first + lane].memory[slot] = buffers.memory[lane, slot]
            if len(actions) == count:
                actions[first + lane] = buffers.action[lane]
            else:
                actions[2 * (first + lane) + DRIVE] = buffers.sticks[DRIVE, lane]
                actions[2 * (first + lane) + STEER] = buffers.sticks[STEER, lane]
    wrong_action: int = buffers.wrong_action
    return wrong_action


@kernel
def _replay(
    code: int,
    parameters: NDArray[np.float32],
    scratch: Records,
    races: NDArray[np.float32],
    sticks: NDArray[np.float32],
) -> None:
    for group in range(len(scratch)):
        buffers, first = scratch[group], group * LANES
        lanes = min(LANES, len(races) - first)
        for step in range(races.shape[1]):
            for lane in range(lanes):
                for entry in range(len(buffers.observation)):
                    buffers.observation[entry, lane] = races[first + lane, step, entry]
            call_at(code, (buffers, 0, lanes, parameters.ctypes.data))
            for lane in range(lanes):
                key, own = buffers.action[lane], sticks[first + lane, step]
                for stick in range(len(own)):
                    chosen = buffers.sticks[stick, lane]
                    own[stick] = chosen if key == BY_STICKS else KEY_STICKS[key, stick]


@dataclass(frozen=True, slots=True)
class _Call:
    """What `predict` need work out only once for observations of one shape."""

    layout: Layout
    count: int
    code: int | None  # a user's is looked up each time, for the outside values that it reads now
    parameters: NDArray[np.float32]
    has_state: bool
    action_shape: tuple[int, ...]
    action_type: np.dtype[np.float32 | np.int64]


@final
class Controller:
    """An agent that is compiled, so that envs and `evaluate` run it inside the simulator.

    Args:
        family: From `make_family`.
        genome: Shape (family.genes,). It is kept as float32.
        made: Plain data on how the agent came about, which is saved with it.
    """

    def __init__(
        self, family: Family, genome: ArrayLike = (), made: Mapping[str, Any] | None = None
    ) -> None:
        genes = finite_array("A genome", genome, _LARGEST_GENE)
        if genes.shape != (family.genes,):
            raise ValueError(
                f"A genome for {family!r} has shape ({family.genes},), not {genes.shape}."
            )
        self._family = family
        self._genome = genes.astype(np.float32)
        self._parameters = self._checked_parameters(True)
        self._layouts, self._streams_opened = family.layouts or USUAL_LAYOUTS, 0
        self._watch = StateWatch()
        self._calls: dict[tuple[tuple[int, ...], bool], _Call] = {}  # by shape and `deterministic`
        self.made = dict(made or {})

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_calls": {}}  # addresses do not survive in another process

    def _checked_parameters(self, deterministic: bool) -> NDArray[np.float32]:
        family = self._family
        parameters = np.asarray(family.parameters(self._genome, deterministic), np.float32).ravel()
        if not family.is_built_in and len(parameters) != family.parameter_count:
            raise ValueError(f"The parameters of {family.title} must always have the same length.")
        return parameters

    @property
    def family(self) -> Family:
        return self._family

    @property
    def genome(self) -> Genome:
        return self._genome.copy()

    def __repr__(self) -> str:
        return f"Controller({self._family!r})"

    def addresses(self, layout: Layout) -> tuple[int, int]:
        """Of its code and its parameters. They hold for as long as this object lives."""
        return self._family.code_address(layout), self._parameters.ctypes.data

    def seeing(self, layout: Layout) -> "Controller":
        """A copy whose `predict` takes this observation."""
        twin = copy.copy(self)
        twin._layouts = (layout,)
        return twin

    def initial_state(self, seed: int, seat: int = 0) -> States:
        """The `state` with which `predict` drives as it does in `evaluate`'s race of this seed."""
        return _fresh_states(seed, 1, whole_number("seat", seat, 0, MOST_CARS - 1))

    def predict(
        self,
        observation: ArrayLike,
        state: States | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[ActionArray, States | None]:
        """Choose actions, as `Agent.predict` describes. The state is None if it needs none."""
        if type(observation) is not np.ndarray or observation.dtype is not _FLOAT32:
            observation = _finite(observation)
        exploration = None if deterministic else self.made.get("exploration")
        kind = observation.shape, bool(deterministic or exploration is not None)
        call = self._calls.get(kind)
        if call is None:
            call = self._calls[kind] = self._call_for(observation, deterministic=kind[1])
        states = self._states(state, episode_start, call.count) if call.has_state else _NO_STATES
        actions: ActionArray = np.empty(call.action_shape, call.action_type)
        code = call.code or self._family.code_address(call.layout)
        entries = observation.flatten()
        if fault := _decide(code, call.parameters, call.count, entries, states, actions.ravel()):
            _finite(observation)  # if the observation is at fault, this says where
            raise _wrong_action(fault, [(self, call.layout)])
        if exploration is not None:
            actions = self._explored(actions, exploration)
        if not call.has_state:
            return actions, None
        self._watch.notice(state, episode_start, state is None and bool(states["memory"].any()))
        return actions, states

    def _call_for(self, observation: Observations, deterministic: bool) -> _Call:
        family = self._family
        _, layout = checked_observations(observation, self._layouts)
        has_state: Callable[[bool], bool] | bool = family.has_state  # a subclass may just say True
        return _Call(
            layout,
            observation.size // observation.shape[-1],
            family.code_address(layout) if family.is_built_in else None,
            self._parameters if deterministic else self._checked_parameters(False),
            has_state(deterministic) if callable(has_state) else has_state,
            observation.shape[:-1] + family.actions.shape,
            _FLOAT32 if family.actions.shape else _INT64,
        )

    def _explored(self, actions: ActionArray, exploration: Mapping[str, Any]) -> ActionArray:
        self._streams_opened += 1
        random = np.random.default_rng(self._streams_opened)
        batch = actions.reshape(-1, *self._family.actions.shape)
        return explored(batch, exploration, random).reshape(actions.shape)

    def replay(self, races: NDArray[np.float32]) -> NDArray[np.int64]:
        """Its key at each step of some races: (races, steps, entries), all finite."""
        return np.asarray(nearest_key(*np.moveaxis(self.replay_sticks(races), -1, 0)))

    def replay_sticks(self, races: NDArray[np.float32]) -> NDArray[np.float32]:
        """The same, as (drive, steer)."""
        _, layout = checked_observations(races[:, 0], self._layouts)
        scratch = np.zeros(-(-len(races) // LANES), layout.buffers)
        sticks = np.empty((*races.shape[:2], 2), np.float32)
        obs = np.ascontiguousarray(races, np.float32)
        _replay(self._family.code_address(layout), self._parameters, scratch, obs, sticks)
        check_compiled_actions(scratch, [(self, layout)])
        return sticks.clip(-1, 1)

    def _states(self, state: States | None, episode_start: ArrayLike | None, count: int) -> States:
        if state is None:
            # Counting gives new draws at each call, and the same ones in each run of a program.
            self._streams_opened += count
            return _fresh_states(self._streams_opened - count, count, seat=0)
        if getattr(state, "dtype", None) != _STATE or state.shape != (count,):
            raise ValueError(
                f"state must be None, or what predict last returned for {count} observation(s)."
            )
        states = np.array(state).view(_STATE)
        if episode_start is not None:
            if np.size(episode_start) not in (1, count):
                raise ValueError(f"episode_start needs a flag for each of {count} observation(s).")
            states["memory"][np.broadcast_to(np.ravel(episode_start).astype(bool), count)] = 0
        return states


def _finite(observation: object) -> Observations:
    return finite_array("An observation", observation, _LARGEST_ENTRY).astype(np.float32)


def check_compiled_actions(buffers: Records, suspects: Sequence[tuple[Controller, Layout]]) -> None:
    """Raise if one of these agents, each with its observation's layout, has left a fault."""
    actions = buffers["wrong_action"][buffers["wrong_action"] != 0]
    if len(actions):
        buffers["wrong_action"] = 0
        raise _wrong_action(actions[0], suspects)


def _wrong_action(action: int, suspects: Sequence[tuple[Controller, Layout]]) -> ValueError:
    names = " or ".join(dict.fromkeys(agent.family.title for agent, _ in suspects))
    what = "failed, or gave no action" if action == RAISED else f"chose the action {action}"
    errors = (
        agent.family.trial(agent.genome, layout).first_error(Frozen(agent.family.code).files)
        for agent, layout in suspects[:_MOST_SUSPECTS]
    )
    return ValueError(
        f"The compiled driver {names} {what}; each must be from 0 to 8, or a finite pair."
        f"{next(filter(None, errors), '')}"
    )


def _fresh_states(first_seed: int, count: int, seat: int) -> States:
    states = np.zeros(count, _STATE)
    states["stream"] = hashed(consecutive_seeds(first_seed, count), of_seat(Topic.DRIVER, seat))
    return states
