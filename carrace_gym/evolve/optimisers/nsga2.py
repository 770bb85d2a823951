"""NSGA-II, on pymoo's survival. Its kinds differ in how they make children."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from carrace_gym.evolve.optimisers.base import LARGEST_RANKED, Fitness, Genomes, Plan
from carrace_gym.evolve.optimisers.elitist import Elitist
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.state.arrays import Integers
from carrace_gym.validation.checks import Fraction, between, finite_array

_MOST_MEASURED_OBJECTIVES = 5  # beyond that, a hypervolume takes too long


@dataclass(kw_only=True)
class NondominatedSorting(Elitist):
    libraries = ("pymoo",)
    many_objectives = True
    population: Annotated[int, between(4, LARGEST_RANKED)] = 100
    rescore_parents: bool = False

    def begin(self, genes: int, seed: int, plan: Plan | None = None) -> None:
        with needs_extra("evolve"):
            from pymoo.core.problem import Problem

        super().begin(genes, seed, plan)
        # Only pymoo's operators are used: all of the state is here.
        self._problem = Problem(n_var=genes)
        self._worst: Fitness | None = None  # in the first generation: the hypervolume's corner

    def _ranked(self, genomes: Genomes, fitness: Fitness, **options: Any) -> Any:
        from pymoo.core.population import Population
        from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

        population = Population.new(X=genomes, F=-fitness.reshape(len(fitness), -1))
        options |= {"n_survive": self.population, "random_state": self.generator()}
        return RankAndCrowding().do(self._problem, population, **options)

    def parents(self, random: np.random.Generator, tournament: int) -> Genomes:
        """Pick a parent for each child, by rank and then by crowding."""
        ranked = self._ranked(self.members, self.fitness)
        order = np.lexsort((-ranked.get("crowding"), ranked.get("rank")))
        winners = self.tournament_winners(random, self.population, size=tournament)
        return np.asarray(ranked.get("X")[order[winners]])

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        if self._worst is None:
            self._worst = fitness.min(axis=0)
        super().tell(genomes, fitness)

    def survivors(self, genomes: Genomes, fitness: Fitness) -> Integers:
        return np.asarray(self._ranked(genomes, fitness, return_indices=True))

    def best_genomes(self) -> Genomes:
        first = self.fitness.reshape(len(self.fitness), -1)[:, 0]
        return self.members[np.argsort(-first, kind="stable")]

    def curve_metrics(self, fresh_fitness: Callable[[Genomes], Fitness]) -> dict[str, float]:
        from pymoo.indicators.hv import HV
        from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

        if self._worst is None or not 1 < self._worst.size <= _MOST_MEASURED_OBJECTIVES:
            return {}
        # The luck that puts a member on the front must not also count in the front's volume.
        best = NonDominatedSorting().do(-fresh_fitness(self.members), only_non_dominated_front=True)
        volume = HV(ref_point=-self._worst)(-fresh_fitness(self.members[best]))
        return {"hypervolume": float(volume)}

    def state(self) -> dict[str, Any]:
        return super().state() | {"worst": None if self._worst is None else self._worst.tolist()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        worst = state.get("worst")
        self._worst = None if worst is None else finite_array("worst", worst, 1e300)


@dataclass(kw_only=True)
class Nsga2(NondominatedSorting):
    """NSGA-II, with simulated binary crossover and polynomial mutation within +-`bound`.

    `mutation_schedule` is Finley's, of his section 3.7: from one gene at first to all at the end,
    in ever smaller steps.
    """

    name = "nsga2"
    bound: Annotated[float, between(0.1, 1e6)] = 5.0
    crossover_rate: Fraction = 0.9
    crossover_index: Annotated[float, between(0, 1000)] = 15.0
    mutation_index: Annotated[float, between(0, 1000)] = 20.0
    mutation_schedule: bool = False

    def begin(self, genes: int, seed: int, plan: Plan | None = None) -> None:
        super().begin(genes, seed, plan)
        self._problem.xl, self._problem.xu = np.full(genes, -self.bound), np.full(genes, self.bound)

    def first_generation(self) -> Genomes:
        return super().first_generation().clip(-self.bound, self.bound)

    def mutation(self) -> dict[str, float]:
        """This generation's settings of the mutation, as pymoo names them."""
        if not self.mutation_schedule:
            return {"eta": self.mutation_index}
        one = 1 / self.genes
        eta = self.mutation_index + self.generation
        return {"eta": eta, "prob": 1.0, "prob_var": one + self.done * (1 - one)}

    def children(self, random: np.random.Generator) -> Genomes:
        from pymoo.algorithms.moo.nsga2 import NSGA2, PM, SBX

        crossover = SBX(eta=self.crossover_index, prob=self.crossover_rate)
        nsga2 = NSGA2(self.population, crossover=crossover, mutation=PM(**self.mutation()))
        nsga2.random_state = random
        parents = self._ranked(self.members, self.fitness)
        children = nsga2.mating.do(
            self._problem, parents, self.population, algorithm=nsga2, random_state=random
        )
        return np.array(children.get("X"))
