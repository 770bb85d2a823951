"""Antithetic evolution strategies with ranks and Adam, after Salimans et al. (2017)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy
from msgspec import Meta

from carrace_gym.evolve.optimisers.base import LARGEST_POPULATION, Fitness, Genomes, Optimiser, Plan
from carrace_gym.validation.checks import Fraction, between

_BETA_1, _BETA_2 = 0.9, 0.999


@dataclass(kw_only=True)
class EvolutionStrategy(Optimiser):
    """It scores pairs of opposite steps from one mean, and moves the mean up their ranks.

    The learning rate falls in a straight line to 0, and the step to `final_step`.
    """

    name = "es"
    population: Annotated[int, Meta(ge=2, le=LARGEST_POPULATION, multiple_of=2)] = 128
    step: Annotated[float, between(1e-9, 100)] = 0.5
    final_step: Annotated[float, between(1e-9, 100)] | None = None
    learning_rate: Annotated[float, between(0, 100)] = 0.15
    weight_decay: Fraction = 0.0  # for each unit of the learning rate
    first_spread: Annotated[float, between(0, 100)] = 1.0  # of the first mean's genes

    def begin(self, genes: int, seed: int, plan: Plan | None = None) -> None:
        super().begin(genes, seed, plan)
        drawn = self.first_spread * np.random.default_rng([seed, 0, 1]).standard_normal(genes)
        self.mean = drawn if self.plan.start is None else self.plan.start.copy()
        self.moments = np.zeros((2, genes))

    def ask(self) -> Genomes:
        step = self.step + self.done * ((self.final_step or self.step) - self.step)
        steps = step * self.generator().standard_normal(
            (self.population // 2, self.genes), np.float32
        )
        return np.concatenate([self.mean + steps, self.mean - steps])

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        # Equal scores share a rank, so a pair that does equally well pulls neither way.
        ahead, behind = np.split(scipy.stats.rankdata(fitness) / len(fitness), 2)
        steps = genomes[: len(ahead)] - self.mean
        gradient = np.einsum("p,pg->g", ahead - behind, steps) / (len(fitness) * steps.std())
        count, rate = self.generation + 1, self.learning_rate * (1 - self.done)
        self.moments[0] += (1 - _BETA_1) * (gradient - self.moments[0])
        self.moments[1] += (1 - _BETA_2) * (gradient**2 - self.moments[1])
        slope, variance = self.moments / [[1 - _BETA_1**count], [1 - _BETA_2**count]]
        self.mean += rate * (slope / (np.sqrt(variance) + 1e-8) - self.weight_decay * self.mean)
        self.keep(genomes, fitness, [int(fitness.argmax())])

    def best_genomes(self) -> Genomes:
        return self.mean[None]
