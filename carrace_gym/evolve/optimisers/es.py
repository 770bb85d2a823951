"""Antithetic evolution strategies with ranks and Adam, after Salimans et al. (2017)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from carrace_gym.evolve.optimisers.base import LARGEST_POPULATION, Fitness, Genomes, Optimiser, Plan
from carrace_gym.sim.state.arrays import Integers
from carrace_gym.validation.checks import between

_BETA_1, _BETA_2 = 0.9, 0.999
_MOST_TIES, _WIDENING, _WIDEST = 0.3, 1.05, 10.0


def group_sizes(genome: Genomes, groups: Integers) -> Genomes:
    """For each gene, the root mean square of its group, or 1 if its group is -1."""
    squares = np.bincount(groups + 1, genome**2) / np.bincount(groups + 1).clip(1)
    return np.where(groups < 0, 1.0, np.sqrt(np.maximum(squares, 1e-4))[groups + 1])


@dataclass(kw_only=True)
class EvolutionStrategy(Optimiser):
    """OpenAI-ES: antithetic samples around one mean, with rank-based fitness and Adam.

    The learning rate falls in a straight line to 0, and the step by a constant ratio to
    `final_step`. A policy that takes its best action can grow so sure that no step changes it. So
    the plan's groups of genes keep their size, and the step widens while many pairs tie.
    """

    name = "es"
    population: Annotated[int, Meta(ge=2, le=LARGEST_POPULATION, multiple_of=2)] = 64
    step: Annotated[float, between(1e-9, 100)] = 0.35
    final_step: Annotated[float, between(1e-9, 100)] | None = None  # by default a sixth of `step`
    learning_rate: Annotated[float, between(0, 100)] = 0.15

    def begin(self, genes: int, seed: int, plan: Plan | None = None) -> None:
        super().begin(genes, seed, plan)
        drawn = np.random.default_rng([seed, 0, 1]).standard_normal(genes)
        self.mean = drawn if self.plan.start is None else self.plan.start.copy()
        self.moments = np.zeros((2, genes))
        self.widening = 1.0
        self.sizes = 1.0 if self.plan.start is None else self._group_sizes()

    def ask(self) -> Genomes:
        ratio = self.final_step / self.step if self.final_step else 1 / 6
        step = self.widening * self.step * ratio**self.done * self._gene_steps()
        draws = self.generator().standard_normal((self.population // 2, self.genes), np.float32)
        return np.concatenate([self.mean + step * draws, self.mean - step * draws])

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        # Equal scores share a rank, so a pair that does equally well pulls neither way.
        ahead, behind = np.split(np.searchsorted(np.sort(fitness), fitness) / len(fitness), 2)
        steps = genomes[: len(ahead)] - self.mean
        self._climb(np.einsum("p,pg->g", ahead - behind, steps) / (len(fitness) * steps.std()))
        self._regularise(np.mean(ahead == behind))
        self.keep(genomes, fitness, [int(fitness.argmax())])

    @property
    def _rate(self) -> float:
        return self.learning_rate * (1 - self.done)

    def _gene_steps(self) -> Genomes | float:
        """A factor for each gene's noise and learning rate."""
        return 1.0

    def _regularise(self, ties: float) -> None:
        self.mean *= self.sizes / self._group_sizes()
        change = _WIDENING if ties > _MOST_TIES else 1 / _WIDENING
        self.widening = min(max(self.widening * change, 1.0), _WIDEST)

    def _group_sizes(self) -> Genomes | float:
        return 1.0 if self.plan.groups is None else group_sizes(self.mean, self.plan.groups)

    def _climb(self, gradient: Genomes) -> None:
        """One step of Adam."""
        count = self.generation + 1
        self.moments[0] += (1 - _BETA_1) * (gradient - self.moments[0])
        self.moments[1] += (1 - _BETA_2) * (gradient**2 - self.moments[1])
        slope, variance = self.moments / [[1 - _BETA_1**count], [1 - _BETA_2**count]]
        self.mean += self._rate * self._gene_steps() * slope / (np.sqrt(variance) + 1e-8)

    def best_genomes(self) -> Genomes:
        return self.mean[None]
