"""The optimiser of van Hoorn et al."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from carrace_gym.evolve.optimisers.base import Genomes
from carrace_gym.evolve.optimisers.nsga2 import NondominatedSorting
from carrace_gym.validation.checks import between


@dataclass(kw_only=True)
class GaussianNsga2(NondominatedSorting):
    """The NSGA-II of van Hoorn et al.: no crossover, and a Gaussian step in every gene."""

    name = "nsga2-gaussian"
    step: Annotated[float, between(0, 100)] = 0.1
    first_spread: Annotated[float, between(0, 100)] = 1.0  # of the first genes, if they are random

    def first_generation(self) -> Genomes:
        return super().first_generation() * (self.first_spread if self.plan.start is None else 1)

    def children(self, random: np.random.Generator) -> Genomes:
        parents = self.parents(random, tournament=2)
        return parents + self.step * random.standard_normal(parents.shape)
