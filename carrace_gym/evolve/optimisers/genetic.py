"""The genetic algorithm of the thesis's section 4.3."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from carrace_gym.evolve.optimisers.base import LARGEST_POPULATION, Genomes, Optimiser
from carrace_gym.validation.checks import Fraction, between, whole_number


@dataclass(kw_only=True)
class GeneticAlgorithm(Optimiser):
    """A genetic algorithm with elitism, blend crossover and Gaussian mutation."""

    name = "genetic"
    population: Annotated[int, between(2, LARGEST_POPULATION)] = 30
    elites: int = 4
    crossover_rate: Fraction = 0.8
    mutation_rate: Fraction = 0.2
    step: Annotated[float, between(0, 100)] = 1.0
    tournament: int = 3  # the thesis does not say how parents are picked

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("elites", self.elites, 1, self.population - 1)
        whole_number("tournament", self.tournament, 1, self.population)

    def ask(self) -> Genomes:
        random = self.generator()
        if self.generation == 0:
            return self.first_generation()
        shape = (self.population - self.elites, self.genes)
        winners = self.tournament_winners(random, 2, shape[0], size=self.tournament)
        first, second = self.members[winners]
        weight = np.where(random.random(shape) < self.crossover_rate, random.random(shape), 1.0)
        mutation = (random.random(shape) < self.mutation_rate) * random.standard_normal(shape)
        children = weight * first + (1 - weight) * second + self.step * mutation
        return np.vstack([self.members[: self.elites], children])

    def self_play_count(self) -> int:
        return self.elites
