"""The multi-objective strategy of the thesis's section 6.6, and NSGA-II from pymoo."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.arena.statistics import pareto_ranks
from carrace_gym.checks import real_number, whole_number
from carrace_gym.evolve.optimiser import Fitness, Genomes, Optimiser
from carrace_gym.extras import needs_extra

_LARGEST_POPULATION = 2000  # ranking takes its square


@dataclass(kw_only=True)
class ParetoStrategy(Optimiser):
    """A (mu + lambda) strategy on Pareto ranks, with tournaments for parents.

    With one objective it is the strategy of section 6.5.
    """

    name = "pareto"
    many_objectives = True
    population: int = 40
    step: float = 0.1
    mutation_rate: float = 0.9

    def __post_init__(self) -> None:
        whole_number("population", self.population, 2, _LARGEST_POPULATION)
        real_number("step", self.step, 0, 100)
        real_number("mutation_rate", self.mutation_rate, 0, 1)

    def ask(self) -> Genomes:
        random, shape = self.generator(), (self.population, self.genes)
        if self.generation == 0:
            return random.standard_normal(shape)
        parents = self.members[self.tournament_winners(random, self.population, size=2)]
        mutated = random.random(shape) < self.mutation_rate
        children: Genomes = parents + self.step * mutated * random.standard_normal(shape)
        return children

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        # The sort is stable, so among equal ranks children come before parents.
        genomes, fitness = self.with_members(genomes, fitness)
        ranks = pareto_ranks(-fitness.reshape(len(fitness), -1))
        self.keep(genomes, fitness, np.argsort(ranks, kind="stable")[: self.population])


@dataclass(kw_only=True)
class Nsga2(Optimiser):
    """pymoo's selection, crossover, mutation and survival. Genes stay within +-`bound`."""

    name = "nsga2"
    libraries = ("pymoo",)
    many_objectives = True
    population: int = 100
    bound: float = 5.0

    def __post_init__(self) -> None:
        whole_number("population", self.population, 4, _LARGEST_POPULATION)
        real_number("bound", self.bound, 0.1, 1e6)

    def begin(self, genes: int, seed: int) -> None:
        with needs_extra("evolve"):
            from pymoo.algorithms.moo.nsga2 import NSGA2
            from pymoo.core.population import Population
            from pymoo.core.problem import Problem

        super().begin(genes, seed)
        # Only its operators are used: all of the state is `members` and `fitness`.
        self._nsga2, self._new_population = NSGA2(pop_size=self.population), Population.new
        self._problem = Problem(n_var=genes, xl=-self.bound, xu=self.bound)

    def _ranked(self, genomes: Genomes, fitness: Fitness, **options: Any) -> Any:
        population = self._new_population(X=genomes, F=-fitness.reshape(len(fitness), -1))
        survival, random = self._nsga2.survival, self.generator()
        return survival.do(
            self._problem, population, n_survive=self.population, random_state=random, **options
        )

    def ask(self) -> Genomes:
        random = self._nsga2.random_state = self.generator()
        if self.generation == 0:
            return random.standard_normal((self.population, self.genes)).clip(
                -self.bound, self.bound
            )
        parents = self._ranked(self.members, self.fitness)
        children = self._nsga2.mating.do(
            self._problem, parents, self.population, algorithm=self._nsga2, random_state=random
        )
        return np.array(children.get("X"))

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        genomes, fitness = self.with_members(genomes, fitness)
        self.keep(genomes, fitness, self._ranked(genomes, fitness, return_indices=True))
