"""What the (mu + lambda) optimisers share: parents and children compete for the same places."""

from abc import abstractmethod

import numpy as np

from carrace_gym.evolve.optimisers.base import Fitness, Genomes, Optimiser
from carrace_gym.sim.state.arrays import Integers


class Elitist(Optimiser):
    # A setting of each subclass. Off, a parent keeps the fitness that it once had, lucky or not;
    # that halves the races.
    rescore_parents: bool

    @abstractmethod
    def children(self, random: np.random.Generator) -> Genomes: ...

    @abstractmethod
    def survivors(self, genomes: Genomes, fitness: Fitness) -> Integers:
        """The indices of the next `population`. The children come before their parents."""

    def ask(self) -> Genomes:
        if self.generation == 0:
            return self.first_generation()
        children = self.children(self.generator())
        return np.vstack([children, self.members]) if self.rescore_parents else children

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        if not self.rescore_parents:
            genomes, fitness = self.with_members(genomes, fitness)
        self.keep(genomes, fitness, self.survivors(genomes, fitness))
