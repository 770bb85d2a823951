"""The (mu + lambda) evolution strategy of the thesis's section 4.2.1."""

from dataclasses import dataclass

import numpy as np

from carrace_gym.evolve.optimisers.base import LARGEST_POPULATION, Fitness, Genomes, Optimiser
from carrace_gym.validation.checks import real_number, true_or_false, whole_number


@dataclass(kw_only=True)
class PlusStrategy(Optimiser):
    """Each parent has one mutated child, and the better half of parents and children lives on."""

    name = "plus"
    population: int = 100
    step: float = 0.1
    # Off, a parent keeps the score that it once had, lucky or not; that halves the races.
    rescore_parents: bool = False

    def __post_init__(self) -> None:
        whole_number("population", self.population, 2, LARGEST_POPULATION)
        real_number("step", self.step, 0, 100)
        true_or_false("rescore_parents", self.rescore_parents)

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
