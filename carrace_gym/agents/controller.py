"""A family and a genome: an agent that also has a compiled form."""

from collections.abc import Mapping
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.agents.family import Family, Genome
from carrace_gym.checks import finite_array, whole_number
from carrace_gym.sim.intrinsics import call_driver
from carrace_gym.sim.jit import kernel
from carrace_gym.sim.observation import ENTRIES, checked_observations
from carrace_gym.sim.seeds import consecutive_seeds
from carrace_gym.sim.state import COCKPIT, LANES
from carrace_gym.sim.streams import Streams, Topic, hashed

_LARGEST_GENE = 1e9


@kernel
def _decide(
    code: Any,
    parameters: NDArray[np.float32],
    scratch: Any,
    observations: NDArray[np.float32],
    streams: Streams,
    actions: NDArray[np.int64],
) -> None:
    cockpit = scratch[0]
    for first in range(0, len(actions), LANES):
        lanes = min(LANES, len(actions) - first)
        for lane in range(lanes):
            cockpit.stream[lane] = streams[first + lane]
            for entry in range(ENTRIES):
                cockpit.observation[entry, lane] = observations[first + lane, entry]
        call_driver(code, cockpit, 0, lanes, parameters.ctypes.data)
        for lane in range(lanes):
            streams[first + lane] = cockpit.stream[lane]
            actions[first + lane] = cockpit.action[lane]


@final
class Controller:
    """An agent of a built-in family. Envs and `evaluate` run it inside the simulator.

    `made` says how it came about, and is saved with it.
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
        self._parameters = {mode: family.parameters(self._genome, mode) for mode in (False, True)}
        self._streams_opened = 0
        self.made = dict(made or {})

    @property
    def family(self) -> Family:
        return self._family

    @property
    def genome(self) -> Genome:
        return self._genome.copy()

    def __repr__(self) -> str:
        return f"Controller({self._family!r})"

    def addresses(self) -> tuple[int, int]:
        """A row of `state.DRIVER`, which holds for as long as this object lives."""
        return self._family.code_address(), self._parameters[True].ctypes.data

    def initial_state(self, seed: int, seat: int = 0) -> Streams:
        """The `state` with which `predict` draws as it does in `evaluate`'s race of this seed."""
        topic = Topic.DRIVER + whole_number("seat", seat, 0, 1)
        return hashed(consecutive_seeds(seed, 1), topic)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """Actions for one observation or a batch. The state is None unless the agent draws."""
        seen = checked_observations(observation)
        rows = seen.reshape(-1, ENTRIES)
        draws = self._family.draws(deterministic)
        streams = self._streams(state, len(rows)) if draws else np.zeros(len(rows), np.uint64)
        actions = np.empty(len(rows), np.int64)
        code, parameters = self._family.code_address(), self._parameters[bool(deterministic)]
        _decide(code, parameters, np.empty(1, COCKPIT), rows, streams, actions)
        return actions.reshape(seen.shape[:-1]), streams if draws else None

    def _streams(self, state: Any, count: int) -> Streams:
        if state is None:
            # Counting gives new draws at each call, and the same ones in each run of a program.
            self._streams_opened += count
            return hashed(consecutive_seeds(self._streams_opened - count, count), Topic.DRIVER)
        if getattr(state, "dtype", None) != np.uint64 or state.shape != (count,):
            raise ValueError(
                f"state must be None, or what predict last returned for {count} observation(s)."
            )
        return np.array(state)
