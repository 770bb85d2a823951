"""A family and a genome: an agent that also has a compiled form."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.agents.family import RAISED, Family, Genome
from carrace_gym.agents.interface import StateWatch, explored
from carrace_gym.jit.compile import kernel
from carrace_gym.jit.functions import Frozen
from carrace_gym.jit.intrinsics import call_at
from carrace_gym.sim.car.actions import BY_STICKS, KEY_STICKS, nearest_key
from carrace_gym.sim.observation.layouts import USUAL_LAYOUTS, Layout, checked_observations
from carrace_gym.sim.state.blocks import LANES, MEMORY, MOST_CARS
from carrace_gym.sim.state.seeds import consecutive_seeds
from carrace_gym.sim.state.streams import Topic, hashed, of_seat
from carrace_gym.validation.checks import finite_array, whole_number

States: TypeAlias = Any  # an array of _STATE, an entry an observation

_STATE = np.dtype([("stream", np.uint64), ("memory", np.float32, MEMORY)], align=True)
_NO_STATES = np.empty(0, _STATE)
_LARGEST_GENE = 1e9
_MOST_SUSPECTS = 50  # of a population, that are tried for the line of an error


@kernel
def _decide(
    code: Any,
    parameters: NDArray[np.float32],
    scratch: Any,
    observations: NDArray[np.float32],
    states: States,
    actions: NDArray[np.int64],
    sticks: NDArray[np.float32],
) -> None:
    buffers = scratch[0]
    for first in range(0, len(actions), LANES):
        lanes = min(LANES, len(actions) - first)
        for lane in range(lanes):
            if len(states):
                buffers.stream[lane] = states[first + lane].stream
                for slot in range(MEMORY):
                    buffers.memory[lane, slot] = states[first + lane].memory[slot]
            for entry in range(len(buffers.observation)):
                buffers.observation[entry, lane] = observations[first + lane, entry]
        call_at(code, (buffers, 0, lanes, parameters.ctypes.data))
        for lane in range(lanes):
            if len(states):
                states[first + lane].stream = buffers.stream[lane]
                for slot in range(MEMORY):
                    states[first + lane].memory[slot] = buffers.memory[lane, slot]
            actions[first + lane] = buffers.action[lane]
            for stick in range(sticks.shape[1]):
                sticks[first + lane, stick] = buffers.sticks[stick, lane]


@kernel
def _replay(
    code: Any,
    parameters: NDArray[np.float32],
    scratch: Any,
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
        self._parameters = {True: self._checked_parameters(True)}
        self._layouts, self._streams_opened = family.layouts or USUAL_LAYOUTS, 0
        self._watch = StateWatch()
        self.made = dict(made or {})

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
        return self._family.code_address(layout), self._parameters[True].ctypes.data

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
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """Choose actions, as `Agent.predict` describes. The state is None if it needs none."""
        obs, layout = checked_observations(observation, self._layouts)
        exploration = None if deterministic else self.made.get("exploration")
        deterministic = deterministic or exploration is not None
        rows = obs.reshape(-1, obs.shape[-1])
        has_state = self._family.has_state(deterministic)
        states = self._states(state, episode_start, len(rows)) if has_state else _NO_STATES
        spec = self._family.actions
        keys = np.empty(len(rows), np.int64)
        sticks = np.empty((len(rows), sum(spec.shape)), np.float32)
        if not deterministic and False not in self._parameters:
            self._parameters[False] = self._checked_parameters(False)
        code, parameters = self._family.code_address(layout), self._parameters[bool(deterministic)]
        scratch = np.zeros(1, layout.buffers)
        _decide(code, parameters, scratch, rows, states, keys, sticks)
        if not self._family.is_built_in:
            check_compiled_actions(scratch, [(self, layout)])
        if has_state:
            self._watch.notice(state, episode_start, remembers=bool(states["memory"].any()))
        actions = sticks if spec.shape else keys
        if exploration is not None:
            self._streams_opened += 1
            actions = explored(actions, exploration, np.random.default_rng(self._streams_opened))
        return actions.reshape(obs.shape[:-1] + spec.shape), states if has_state else None

    def replay(self, races: NDArray[np.float32]) -> NDArray[np.int64]:
        """Its key at each step of some races: (races, steps, entries), all finite."""
        return np.asarray(nearest_key(*np.moveaxis(self.replay_sticks(races), -1, 0)))

    def replay_sticks(self, races: NDArray[np.float32]) -> NDArray[np.float32]:
        """The same, as (drive, steer)."""
        _, layout = checked_observations(races[:, 0], self._layouts)
        scratch = np.zeros(-(-len(races) // LANES), layout.buffers)
        sticks = np.empty((*races.shape[:2], 2), np.float32)
        obs = np.ascontiguousarray(races, np.float32)
        _replay(self._family.code_address(layout), self._parameters[True], scratch, obs, sticks)
        check_compiled_actions(scratch, [(self, layout)])
        return sticks.clip(-1, 1)

    def _states(self, state: Any, episode_start: Any, count: int) -> States:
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


def check_compiled_actions(
    buffers: NDArray[np.void], suspects: Sequence[tuple[Controller, Layout]]
) -> None:
    """Raise if one of these agents, each with its observation's layout, has left a fault."""
    actions = buffers["wrong_action"][buffers["wrong_action"] != 0]
    if not len(actions):
        return
    buffers["wrong_action"] = 0
    names = " or ".join(dict.fromkeys(agent.family.title for agent, _ in suspects))
    what = "failed, or gave no action" if actions[0] == RAISED else f"chose the action {actions[0]}"
    errors = (
        agent.family.trial(agent.genome, layout).first_error(Frozen(agent.family.code).files)
        for agent, layout in suspects[:_MOST_SUSPECTS]
    )
    raise ValueError(
        f"The compiled driver {names} {what}; each must be from 0 to 8, or a finite pair."
        f"{next(filter(None, errors), '')}"
    )


def _fresh_states(first_seed: int, count: int, seat: int) -> States:
    states = np.zeros(count, _STATE)
    states["stream"] = hashed(consecutive_seeds(first_seed, count), of_seat(Topic.DRIVER, seat))
    return states
