"""The multi-objective strategy of the thesis's section 6.6."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from carrace_gym.evolve.optimisers.base import LARGEST_RANKED, Fitness, Genomes, Optimiser
from carrace_gym.stats.estimates import pareto_ranks
from carrace_gym.validation.checks import Fraction, between


@dataclass(kw_only=True)
class ParetoStrategy(Optimiser):
    """A (mu + lambda) strategy on Pareto ranks, with tournaments for parents.

    With one objective it is the strategy of section 6.5.
    """

    name = "pareto"
    many_objectives = True
    population: Annotated[int, between(2, LARGEST_RANKED)] = 40
    step: Annotated[float, between(0, 100)] = 0.1
    mutation_rate: Fraction = 0.9
    # Off, a parent keeps the fitness that it once had, lucky or not; that halves the races.
    rescore_parents: bool = False

    def ask(self) -> Genomes:
        random, shape = self.generator(), (self.population, self.genes)
        if self.generation == 0:
            return self.first_generation()
        parents = self.members[self.tournament_winners(random, self.population, size=2)]
        mutated = random.random(shape) < self.mutation_rate
        children: Genomes = parents + self.step * mutated * random.standard_normal(shape)
        return np.vstack([children, self.members]) if self.rescore_parents else children

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        # The sort is stable, so among equal ranks children come before parents.
        if not self.rescore_parents:
            genomes, fitness = self.with_members(genomes, fitness)
        ranks = pareto_ranks(-fitness.reshape(len(fitness), -1))
        self.keep(genomes, fitness, np.argsort(ranks, kind="stable")[: self.population])
