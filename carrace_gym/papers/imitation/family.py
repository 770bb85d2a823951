"""The 23-8-3 recurrent network of van Hoorn et al."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.family import THRESHOLD, Family, Genome, control
from carrace_gym.jit.compile import inline, kernel
from carrace_gym.jit.dense import dense
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import clamp, single, tanh
from carrace_gym.sim.car.actions import BY_STICKS, DRIVE, KEYS, STEER, STICKS, ActionSpec, action_of
from carrace_gym.sim.observation.circuit import WALLS, CircuitObs
from carrace_gym.sim.observation.layouts import Layout, layout_named
from carrace_gym.sim.presets import CIRCUIT_ENVS, DEFAULT_ENV, PLAIN_CIRCUIT_ENV
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.validation.settings import SettingsTable

LAYOUT = layout_named("circuit-19")
# The 23rd input is the bias.
INPUTS = (
    CircuitObs.SPEED.value,
    CircuitObs.TRACK_ANGLE.value,
    CircuitObs.OFFSET.value,
    *range(WALLS, WALLS + LAYOUT.rangefinders),
)
INPUT_UNITS = (1.0, math.pi, *[1.0] * (len(INPUTS) - 2))  # the angle goes in as radians
HIDDEN, OUTPUTS = 8, 3
STEERING, ACCELERATE, BRAKE = range(OUTPUTS)
FAN_IN = len(INPUTS) + HIDDEN
HIDDEN_WEIGHTS = (FAN_IN + 1) * HIDDEN
GENES = HIDDEN_WEIGHTS + (HIDDEN + 1) * OUTPUTS


@inline
def _step(obs: Observations, weights: Floats, hidden: Floats, outputs: Floats) -> None:
    """Renew the `hidden` neurons' values, and fill `outputs`."""
    inputs, sums = stack_floats(FAN_IN), stack_floats(HIDDEN)
    for unit, entry in enumerate(INPUTS):
        inputs[unit] = INPUT_UNITS[unit] * obs[entry]
    for unit in range(HIDDEN):
        inputs[len(INPUTS) + unit] = hidden[unit]
    dense(inputs, FAN_IN, weights, HIDDEN, sums)
    for unit in range(HIDDEN):
        hidden[unit] = sums[unit] = tanh(sums[unit])
    dense(sums, HIDDEN, skip_floats(weights, HIDDEN_WEIGHTS), OUTPUTS, outputs)
    for output in range(OUTPUTS):
        outputs[output] = tanh(outputs[output])


@kernel
def _replay(genome: Genome, races: NDArray[np.float32], commands: NDArray[np.float32]) -> None:
    weights, hidden, outputs = stack_floats(GENES), stack_floats(HIDDEN), stack_floats(OUTPUTS)
    for gene in range(GENES):
        weights[gene] = genome[gene]
    for race in range(len(races)):
        for unit in range(HIDDEN):
            hidden[unit] = 0
        for step in range(races.shape[1]):
            _step(races[race, step], weights, hidden, outputs)
            for output in range(OUTPUTS):
                commands[race, step, output] = outputs[output]


@dataclass(frozen=True)
class Elman(Family):
    """A recurrent network with three outputs: steering, accelerator and brake.

    If it is `continuous`, they work the controls as they are. Otherwise it steers right above 0.3
    and left below -0.3, and drives likewise.

    The genome has a row of weights for each input, for each hidden neuron's last value and for the
    bias; and then, for the outputs, a row for each hidden neuron and for the bias.
    """

    name = "elman"
    layouts = (LAYOUT,)
    genes = GENES
    supervised_trainer = "carrace_gym.papers.imitation.supervised:supervised_genome"
    continuous: bool = False

    @classmethod
    def suited_race(cls, env: str, race: SettingsTable) -> tuple[str, SettingsTable]:
        if not race.get("circuit") and env not in CIRCUIT_ENVS:
            return env, race
        if race.get("rangefinders") is None:
            race = {**race, "rangefinders": LAYOUT.rangefinders}
        # It reads none of the newer id's entries.
        return PLAIN_CIRCUIT_ENV if env == DEFAULT_ENV else env, race

    @classmethod
    def suited_settings(cls, layout: Layout, actions: ActionSpec) -> dict[str, object]:
        return {"continuous": actions is STICKS}

    @property
    def actions(self) -> ActionSpec:
        return STICKS if self.continuous else KEYS

    def gene_scales(self) -> NDArray[np.float64]:
        return np.full(self.genes, 0.5)

    def has_state(self, deterministic: bool) -> bool:
        return True

    def commands(self, genome: Genome, races: NDArray[np.float32]) -> NDArray[np.float32]:
        commands = np.empty((*races.shape[:2], OUTPUTS), np.float32)
        _replay(genome, np.ascontiguousarray(races, np.float32), commands)
        return commands

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return np.append(genome, np.float32(self.continuous))

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        outputs = stack_floats(OUTPUTS)
        for lane in range(start, stop):
            _step(buffers.observation[:, lane], parameters, buffers.memory[lane], outputs)
            pedals = outputs[ACCELERATE] - outputs[BRAKE]
            steering = outputs[STEERING]
            if parameters[GENES]:  # it is continuous
                buffers.action[lane] = BY_STICKS
                buffers.sticks[DRIVE, lane] = clamp(pedals, single(1))
                buffers.sticks[STEER, lane] = steering
            else:
                buffers.action[lane] = action_of(
                    control(pedals, -THRESHOLD, THRESHOLD), control(steering, -THRESHOLD, THRESHOLD)
                )
