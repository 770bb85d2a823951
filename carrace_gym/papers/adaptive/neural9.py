"""The network that stands in for a player in the thesis's section 5.3.5."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.neural import (
    drive_by_network,
    weight_count,
)
from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.intrinsics import Floats
from carrace_gym.sim.state.blocks import Buffers

_NINE = (8, 2, 9, 3, 4, 5, 6, 0, 1)  # which inputs of `neural` it reads


@dataclass(frozen=True)
class Neural9(Family):
    """Section 5.3.5.2: without the direction of movement, and with one threshold for steering to
    either side. 77 genes."""

    name = "neural9"
    genes = weight_count(len(_NINE)) + 3

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        slack = abs(genome[-3])
        return np.concatenate([genome[:-3], [-slack, slack], genome[-2:]], dtype=np.float32)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        drive_by_network(_NINE, buffers, start, stop, parameters)
