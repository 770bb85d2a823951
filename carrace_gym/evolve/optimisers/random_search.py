"""Random search: the floor that any optimiser must rise above."""

from dataclasses import dataclass

import numpy as np

from carrace_gym.evolve.optimisers.base import Fitness, Genomes, Optimiser


@dataclass(kw_only=True)
class RandomSearch(Optimiser):
    """Random search: it draws new genomes in each generation, and keeps the best so far."""

    name = "random"

    def ask(self) -> Genomes:
        return self.first_generation()

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        genomes, fitness = self.with_members(genomes, fitness)
        self.keep(genomes, fitness, [int(np.argmax(fitness))])
