"""A plain network behind the fixed statistics of Stable-Baselines3's `VecNormalize`."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.mlp import WIDEST, Mlp, network_action
from carrace_gym.agents.family import Genome
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import clamp
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.validation.checks import between

_STATISTICS = 3  # numbers for each entry of the observation


def statistics_genes(mean: NDArray[np.float64], std: NDArray[np.float64]) -> NDArray[np.float64]:
    # An entry that never changed has a tiny deviation, which magnifies any rounding of its mean.
    rounded = mean.astype(np.float32)
    return np.stack([rounded, mean - rounded, std], axis=1).ravel()


@dataclass(frozen=True)
class Normalised(Mlp):
    """A network whose inputs are (entry - mean) / deviation, cut off at +-`clip`.

    The genome holds for each entry its mean, what float32 leaves over of that mean, and its
    deviation; and then the genome of an `mlp`. The cut is why the weights cannot absorb them.
    """

    name = "normalised"
    clip: Annotated[float, between(0, 1e30)] = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.symmetric:
            raise ValueError("The symmetric view is of the true observation, not a normalised one.")

    @property
    def _statistics(self) -> int:
        return _STATISTICS * len(self.layouts[0].entries)

    @property
    def genes(self) -> int:
        return self._statistics + super().genes

    @property
    def network(self) -> Mlp:
        raise ValueError("its network is of no use without VecNormalize's statistics")

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        statistics, weights = np.split(genome, [self._statistics])
        network = super().parameters(weights, deterministic)
        return np.concatenate([[self.clip], statistics, network], dtype=np.float32)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        values = stack_floats(WIDEST)
        spare = stack_floats(WIDEST)
        network = skip_floats(parameters, 1 + _STATISTICS * len(obs))
        for lane in range(start, stop):
            for entry in range(len(obs)):
                own = skip_floats(parameters, 1 + _STATISTICS * entry)
                values[entry] = clamp((obs[entry, lane] - own[0] - own[1]) / own[2], parameters[0])
            action = network_action(buffers.stream, lane, network, values, len(obs), spare)
            buffers.action[lane] = action
