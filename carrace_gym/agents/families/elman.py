"""The 23-8-3 recurrent network of van Hoorn et al."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.family import THRESHOLD, Family, control
from carrace_gym.jit.dense import dense
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import tanh
from carrace_gym.sim.actions import action_of
from carrace_gym.sim.circuit_observation import WALLS, CircuitObs
from carrace_gym.sim.layouts import LAYOUTS, Layout
from carrace_gym.sim.state import Buffers

LAYOUT = LAYOUTS["circuit-19"]
# The 23rd input is the bias.
INPUTS = (
    *(CircuitObs.SPEED.value, CircuitObs.TRACK_ANGLE.value, CircuitObs.OFFSET.value),
    *range(WALLS, WALLS + LAYOUT.rangefinders),
)
INPUT_UNITS = (1.0, math.pi, *[1.0] * (len(INPUTS) - 2))  # the angle goes in as radians
HIDDEN, OUTPUTS = 8, 3
STEER, ACCELERATE, BRAKE = range(OUTPUTS)
FAN_IN = len(INPUTS) + HIDDEN
HIDDEN_WEIGHTS = (FAN_IN + 1) * HIDDEN


@dataclass(frozen=True)
class Elman(Family):
    """A recurrent network. It steers right above 0.3 and left below -0.3, and drives likewise.

    The genome has a row of weights for each input, for each hidden neuron's last value and for the
    bias; and then, for the outputs, a row for each hidden neuron and for the bias.
    """

    name = "elman"

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (LAYOUT,)

    @property
    def genes(self) -> int:
        return HIDDEN_WEIGHTS + (HIDDEN + 1) * OUTPUTS

    def gene_scales(self) -> NDArray[np.float64]:
        return np.full(self.genes, 0.5)

    def has_state(self, deterministic: bool) -> bool:
        return True

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        inputs, hidden, outputs = stack_floats(FAN_IN), stack_floats(HIDDEN), stack_floats(OUTPUTS)
        for lane in range(start, stop):
            for unit, entry in enumerate(INPUTS):
                inputs[unit] = INPUT_UNITS[unit] * buffers.observation[entry, lane]
            for unit in range(HIDDEN):
                inputs[len(INPUTS) + unit] = buffers.memory[lane, unit]
            dense(inputs, FAN_IN, parameters, HIDDEN, hidden)
            for unit in range(HIDDEN):
                buffers.memory[lane, unit] = hidden[unit] = tanh(hidden[unit])
            dense(hidden, HIDDEN, skip_floats(parameters, HIDDEN_WEIGHTS), OUTPUTS, outputs)
            pedals = tanh(outputs[ACCELERATE]) - tanh(outputs[BRAKE])
            buffers.action[lane] = action_of(
                control(pedals, -THRESHOLD, THRESHOLD),
                control(tanh(outputs[STEER]), -THRESHOLD, THRESHOLD),
            )
