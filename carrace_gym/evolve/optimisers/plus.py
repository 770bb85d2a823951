"""The (mu + lambda) evolution strategy of the thesis's section 4.2.1."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from carrace_gym.evolve.optimisers.base import LARGEST_POPULATION, Fitness, Genomes, Optimiser
from carrace_gym.validation.checks import between


@dataclass(kw_only=True)
class PlusStrategy(Optimiser):
    """A (mu + lambda) evolution strategy, in which each parent has one mutated child."""

    name = "plus"
    population: Annotated[int, between(2, LARGEST_POPULATION)] = 100
    step: Annotated[float, between(0, 100)] = 0.1
    # Off, a parent keeps the score that it once had, lucky or not; that halves the races.
    rescore_parents: bool = False

    def ask(self) -> Genomes:
        if self.generation == 0:
            return self.first_generation()
        noise = self.generator().standard_normal((self.population, self.genes))
        children = self.members + self.step * noise
        return np.vstack([children, self.members]) if self.rescore_parents else children

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        if not self.rescore_parents:
            genomes, fitness = self.with_members(genomes, fitness)
        self.keep(genomes, fitness, np.argsort(-fitness, kind="stable")[: self.population])
