"""The (mu + lambda) evolution strategy of the thesis's section 4.2.1."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from carrace_gym.evolve.optimisers.base import LARGEST_POPULATION, Fitness, Genomes
from carrace_gym.evolve.optimisers.elitist import Elitist
from carrace_gym.sim.state.arrays import Integers
from carrace_gym.validation.checks import between


@dataclass(kw_only=True)
class PlusStrategy(Elitist):
    """A (mu + lambda) evolution strategy, in which each parent has one mutated child."""

    name = "plus"
    population: Annotated[int, between(2, LARGEST_POPULATION)] = 100
    step: Annotated[float, between(0, 100)] = 0.1
    rescore_parents: bool = False

    def children(self, random: np.random.Generator) -> Genomes:
        return self.members + self.step * random.standard_normal((self.population, self.genes))

    def survivors(self, genomes: Genomes, fitness: Fitness) -> Integers:
        return np.argsort(-fitness, kind="stable")[: self.population]
