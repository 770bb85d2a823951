"""A controller family says how a genome drives."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.intrinsics import FLOATS, Floats
from carrace_gym.sim.jit import callback
from carrace_gym.sim.state import COCKPIT, Cockpit

Genome: TypeAlias = NDArray[np.float32]

# Lanes are unsigned, because a test for negative indices would stop vectorisation.
_DRIVE_ARGUMENTS = (numba.from_dtype(COCKPIT), numba.uintp, numba.uintp, FLOATS)


@dataclass(frozen=True)
class Family:
    """Subclass it as a frozen dataclass, whose fields are its settings; list it in `families`."""

    name: ClassVar[str]

    @property
    def genes(self) -> int:
        return 0

    def gene_scales(self) -> NDArray[np.float64]:
        """The size of each gene in a random genome. Optimisers work in these units."""
        return np.ones(self.genes)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        """What `drive` is given."""
        return genome

    def has_state(self, deterministic: bool) -> bool:
        """Whether `drive` uses the cockpit's memory or its random stream."""
        return False

    def learned(self, memory: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        """What it has learned during each race, by name, from its memory at the race's end."""
        return {}

    @staticmethod
    def drive(cockpit: Cockpit, start: int, stop: int, parameters: Floats) -> None:
        """Set `cockpit.action[lane]` from `cockpit.observation[:, lane]`. numba compiles it."""
        raise NotImplementedError

    @classmethod
    def code_address(cls) -> int:
        return int(callback(cls.drive, *_DRIVE_ARGUMENTS).address)
