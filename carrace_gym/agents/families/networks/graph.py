"""A feed-forward network of any shape, such as NEAT makes."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.mlp import largest
from carrace_gym.agents.family import AnyLayoutFamily, Genome
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import single, tanh
from carrace_gym.sim.car.actions import ACTIONS, BY_STICKS, DRIVE, KEYS, STEER, STICKS, ActionSpec
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.validation.checks import between

_MOST_NODES = 4096
_CONTINUOUS, _NODES, _LINKS, _FIRST_LINK = range(4)  # what `drive` is given


@dataclass(frozen=True)
class Graph(AnyLayoutFamily):
    """The genome has (source, target, weight) for each link, in the order of evaluation.

    The nodes are numbered: the observation's entries, the constant 1, the outputs, and then any
    hidden ones. A node's value is the tanh of its weighted sum. It takes the action with the
    largest output; or, if it is `continuous`, its two outputs are (drive, steer).
    """

    name = "graph"
    links: Annotated[int, between(0, 100_000)] = 0
    continuous: bool = False

    @property
    def actions(self) -> ActionSpec:
        return STICKS if self.continuous else KEYS

    @property
    def genes(self) -> int:
        return 3 * self.links

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        ends = genome.reshape(-1, 3)[:, :2]
        nodes = max(ends.max(initial=0), len(self.layouts[0].entries) + ACTIONS) + 1
        if nodes > _MOST_NODES or (ends < 0).any() or (ends % 1).any():
            raise ValueError(f"A graph's nodes are whole numbers from 0 to {_MOST_NODES - 1}.")
        return np.concatenate([[self.continuous, nodes, self.links], genome], dtype=np.float32)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        sums = stack_floats(_MOST_NODES)
        constant = len(obs)
        outputs = len(obs) + 1
        for lane in range(start, stop):
            for node in range(int(parameters[_NODES])):
                sums[node] = obs[node, lane] if node < constant else single(node == constant)
            for at in range(_FIRST_LINK, _FIRST_LINK + 3 * int(parameters[_LINKS]), 3):
                source = int(parameters[at])
                value = tanh(sums[source]) if source > constant else sums[source]
                sums[int(parameters[at + 1])] += parameters[at + 2] * value
            best = largest(skip_floats(sums, outputs), ACTIONS, 1)
            buffers.action[lane] = BY_STICKS if parameters[_CONTINUOUS] else best
            buffers.sticks[DRIVE, lane] = tanh(sums[outputs + DRIVE])
            buffers.sticks[STEER, lane] = tanh(sums[outputs + STEER])
