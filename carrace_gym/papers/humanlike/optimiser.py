"""The multi-objective strategy of the thesis's section 6.6."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from carrace_gym.evolve.optimisers.base import LARGEST_RANKED, Fitness, Genomes
from carrace_gym.evolve.optimisers.elitist import Elitist
from carrace_gym.sim.state.arrays import Integers
from carrace_gym.stats.estimates import pareto_ranks
from carrace_gym.validation.checks import Fraction, between


@dataclass(kw_only=True)
class ParetoStrategy(Elitist):
    """A (mu + lambda) strategy on Pareto ranks, with tournaments for parents.

    With one objective it is the strategy of section 6.5.
    """

    name = "pareto"
    many_objectives = True
    population: Annotated[int, between(2, LARGEST_RANKED)] = 40
    step: Annotated[float, between(0, 100)] = 0.1
    mutation_rate: Fraction = 0.9
    rescore_parents: bool = False

    def children(self, random: np.random.Generator) -> Genomes:
        parents: Genomes = self.members[self.tournament_winners(random, self.population, size=2)]
        mutated = random.random(parents.shape) < self.mutation_rate
        return parents + self.step * mutated * random.standard_normal(parents.shape)

    def survivors(self, genomes: Genomes, fitness: Fitness) -> Integers:
        # The sort is stable, so among equal ranks children come before parents.
        ranks = pareto_ranks(-fitness.reshape(len(fitness), -1))
        return np.argsort(ranks, kind="stable")[: self.population]
