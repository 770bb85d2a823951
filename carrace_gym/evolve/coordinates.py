"""From an optimiser's coordinates to genomes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.agents.families.networks.symmetry import symmetric_views
from carrace_gym.agents.family import Family
from carrace_gym.evaluation.scores import evaluation_schedule
from carrace_gym.evolve.optimisers.base import Genomes
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports.conditions import SOLO
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.car.actions import ACTIONS, DRIVE, KEY_STICKS
from carrace_gym.sim.state.arrays import Integers
from carrace_gym.sim.state.seeds import Purpose

_SAMPLED_RACES = 32
_LEAST_DEVIATION = 0.1


def _neurons(family: Mlp) -> Integers:
    """For each gene, the number of the neuron that it leads into, or -1."""
    first = 0
    numbers = []
    for fan_in, fan_out in family.layers:
        numbers.append(np.tile(first + np.arange(fan_out), fan_in + 1))
        first += fan_out
    return np.concatenate([*numbers, np.full(family.genes - sum(map(len, numbers)), -1)])


def _inputs(fan_in: int, fan_out: int, genes: int) -> Integers:
    """For each gene of the first layer, the number of its input. The biases are one more input."""
    first = np.arange(fan_in + 1).repeat(fan_out)
    return np.concatenate([first, np.full(genes - len(first), -1)])


class Coordinates:
    """Those in which each gene of a random genome is N(0, 1)."""

    def __init__(self, family: Family) -> None:
        self._scales = family.gene_scales()
        self.genes = family.genes
        self.groups = _neurons(family) if isinstance(family, Mlp) else None
        self.inputs = _inputs(*family.layers[0], self.genes) if isinstance(family, Mlp) else None

    def genomes(self, points: Genomes) -> Genomes:
        return points * self._scales

    def point_of(self, genome: NDArray[np.floating]) -> Genomes:
        return np.asarray(genome / self._scales)


class StandardisedInputs(Coordinates):
    """Those of a network whose inputs have mean 0 and deviation 1, folded into its first layer.

    This is the virtual batch normalisation of Salimans et al. The statistics are those of a
    scripted driver's training races, and the agent that results is an ordinary `mlp`. An input
    that never varies gets no weight, so a network that evolved alone ignores another car.
    """

    def __init__(self, family: Mlp, run: RunSettings) -> None:
        super().__init__(family)
        driver = BUILT_IN + run.config.ground.opponents[-1]
        options: dict[str, Any] = {"config": run.config, "purpose": Purpose.TRAINING}
        schedule = evaluation_schedule(
            driver,
            [None if name == SOLO else driver for name in run.opponents],
            _SAMPLED_RACES,
            max_episode_steps=500,
            **options,
        )
        (races,) = schedule.started()
        seen = [races.observe()]
        for _ in range(schedule.config.steps):
            races.step()
            seen.append(races.observe())
        observations = np.concatenate(seen)
        inputs = (symmetric_views(observations) if family.symmetric else observations).astype(float)
        self._mean = inputs.mean(0)
        self._deviation = np.maximum(inputs.std(0), _LEAST_DEVIATION)
        self._varies = np.ptp(inputs, axis=0) > 0
        self._fan_in, self._fan_out = family.layers[0]

    def genomes(self, points: Genomes) -> Genomes:
        genomes = super().genomes(points)
        size = (self._fan_in + 1) * self._fan_out
        first = genomes[:, :size].reshape(len(genomes), -1, self._fan_out)  # a view
        first[:, :-1] *= (self._varies / self._deviation)[:, None]
        first[:, -1] -= np.einsum("i,pio->po", self._mean, first[:, :-1])
        return genomes

    def point_of(self, genome: NDArray[np.floating]) -> Genomes:
        genome = np.array(genome, np.float64)
        first = genome[: (self._fan_in + 1) * self._fan_out].reshape(-1, self._fan_out)  # a view
        first[-1] += self._mean @ first[:-1]
        first[:-1] *= self._deviation[:, None]
        return super().point_of(genome)


class TwoOutputs(Coordinates):
    """Those of a network with one output for the pedals and one for the wheel.

    The nine preferences are made from the two, so the agent that results is an ordinary `mlp`,
    which goes by their signs. `forward_bias` is added to the first.
    """

    def __init__(self, family: Mlp, whole: Coordinates, forward_bias: float) -> None:
        self._whole = whole
        fan_in = family.layers[-1][0]
        self._earlier_genes = family.genes - (fan_in + 1) * ACTIONS
        self._bias = forward_bias * fan_in**0.5
        self.genes = self._earlier_genes + (fan_in + 1) * 2
        self.groups = None
        self.inputs = _inputs(family.layers[0][0], (*family.hidden, 2)[0], self.genes)

    def genomes(self, points: Genomes) -> Genomes:
        earlier, last = np.split(points, [self._earlier_genes], axis=1)
        sticks = last.reshape(len(points), -1, 2).copy()
        sticks[:, -1, DRIVE] += self._bias
        keys = (sticks @ KEY_STICKS.T).reshape(len(points), -1)
        return self._whole.genomes(np.hstack([earlier, keys]))
