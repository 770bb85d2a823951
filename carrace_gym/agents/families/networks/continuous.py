"""A plain network from the whole observation to the two sticks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.mlp import (
    FOUR_LANES,
    QUAD_SCRATCH,
    Mlp,
    outputs_of_lanes,
    sees_mirrored,
)
from carrace_gym.agents.family import Genome
from carrace_gym.jit.compile import inline
from carrace_gym.jit.dense import QUAD
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import clamp, single, tanh
from carrace_gym.sim.car.actions import BY_STICKS, DRIVE, STEER, STICKS, ActionSpec
from carrace_gym.sim.state.blocks import Buffers

_STICKS = 2
_SQUASHED, _NETWORK = range(2)  # what `drive` is given


@inline
def _drive_lanes(samples: int, buffers: Buffers, first: int, parameters: Floats) -> None:
    obs = buffers.observation
    network = skip_floats(parameters, _NETWORK)
    values, spare = stack_floats(QUAD_SCRATCH), stack_floats(QUAD_SCRATCH)
    outputs = outputs_of_lanes(samples, obs, first, network, values, spare, _STICKS)
    for index in range(_STICKS * samples):
        output = outputs[index]
        outputs[index] = tanh(output) if parameters[_SQUASHED] else clamp(output, single(1))
    for sample in range(samples):
        lane: Any = first + np.uintp(sample)  # lanes are unsigned
        steer = outputs[STEER * samples + sample]
        buffers.action[lane] = BY_STICKS
        buffers.sticks[DRIVE, lane] = outputs[DRIVE * samples + sample]
        buffers.sticks[STEER, lane] = -steer if sees_mirrored(obs, lane, network) else steer


@dataclass(frozen=True)
class ContinuousMlp(Mlp):
    """An `mlp` whose two outputs are (drive, steer). It never samples.

    They go through tanh if it is `squashed`, as in SAC and TD3; or else are cut off, as in PPO.
    """

    name = "continuous-mlp"
    squashed: bool = False

    @property
    def actions(self) -> ActionSpec:
        return STICKS

    @property
    def outputs(self) -> int:
        return _STICKS

    @property
    def network(self) -> Mlp:
        return self

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return np.insert(super().parameters(genome, True), _SQUASHED, self.squashed)

    def has_state(self, deterministic: bool) -> bool:
        return False

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        while start + FOUR_LANES <= stop:
            _drive_lanes(QUAD, buffers, start, parameters)
            start += FOUR_LANES
        for lane in range(start, stop):
            _drive_lanes(1, buffers, lane, parameters)
