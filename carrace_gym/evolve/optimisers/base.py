"""What an optimiser is. It knows nothing of cars."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.io.checkpoints import is_storable
from carrace_gym.sim.state.arrays import Integers
from carrace_gym.validation.checks import finite_array
from carrace_gym.validation.settings import Settings

Genomes: TypeAlias = NDArray[np.float64]  # a row each, in units in which a random gene is N(0, 1)
Fitness: TypeAlias = NDArray[np.float64]  # higher is better

LARGEST_POPULATION = 100_000
LARGEST_RANKED = 2000  # Pareto ranking takes a population's square
_IN_EVERY_STATE = ("plan", "genes", "seed", "generation", "done", "members", "fitness")
_START_SPREAD = 0.1
_MOST_NUMBERS = 5_000_000  # in a population, so that its checkpoint can be read back


@dataclass(frozen=True, eq=False)
class Plan:
    """What an optimiser may know of the run, beyond the count of genes."""

    generations: int = 100
    grammar: object = None  # the family's, if the genes are the nodes of trees
    start: Genomes | None = None  # a genome for the first generation to lie around
    groups: NDArray[np.int64] | None = None  # of each gene, such as its neuron; -1 for none
    inputs: NDArray[np.int64] | None = None  # which input each gene weighs; -1 for none


@dataclass(kw_only=True)
class Optimiser(Settings, ABC):
    """A search over genomes. Subclass it as a dataclass of its settings, with a `name`.

    A run calls `begin`, and then `ask` and `tell` in turn. Checkpoints keep the numbers, lists and
    arrays that it holds as attributes; override `state` and `restore` for anything else.
    """

    name: ClassVar[str]
    libraries: ClassVar[tuple[str, ...]] = ()  # whose versions a run records
    many_objectives: ClassVar[bool] = False  # whether a fitness may be a row
    for_trees: ClassVar[bool] = False

    population: int = 100

    def begin(self, genes: int, seed: int, plan: Plan | None = None) -> None:
        """Start a search over genomes of `genes` numbers."""
        self.plan = plan or Plan()
        if self.for_trees != (self.plan.grammar is not None):
            raise ValueError("Trees need the optimiser gp, and gp needs the family tree.")
        if self.population * genes > _MOST_NUMBERS:
            raise ValueError(
                f"A population of {self.population} with {genes:,} genes each is too large: their "
                f"product may be at most {_MOST_NUMBERS:,}."
            )
        self.genes = genes
        self.seed = seed
        self.generation = 0
        self.done = 0.0  # the fraction of the run's generations or seconds that has passed
        self.members: Genomes = np.empty((0, genes))  # the best first
        self.fitness: Fitness = np.empty(0)

    def first_generation(self) -> Genomes:
        genomes = self.generator().standard_normal((self.population, self.genes))
        if self.plan.start is None:
            return genomes
        genomes[0] = 0
        return self.plan.start + _START_SPREAD * genomes

    @abstractmethod
    def ask(self) -> Genomes:
        """The genomes to score: shape (n, genes), in units in which a random gene is N(0, 1)."""

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        """Take what `ask` gave, and its fitness: (n,) or (n, objectives). Higher is better."""
        first = fitness.reshape(len(fitness), -1)[:, 0]
        self.keep(genomes, fitness, np.argsort(-first, kind="stable"))

    def keep(self, genomes: Genomes, fitness: Fitness, survivors: Integers | Sequence[int]) -> None:
        """End the generation. `survivors` are indices, the best first."""
        self.members, self.fitness = genomes[survivors], fitness[survivors]
        self.generation += 1
        self.done = min(self.generation / self.plan.generations, 1.0)

    def with_members(self, genomes: Genomes, fitness: Fitness) -> tuple[Genomes, Fitness]:
        """Children and then parents."""
        earlier = self.fitness.reshape(-1, *fitness.shape[1:])
        return np.concatenate([genomes, self.members]), np.concatenate([fitness, earlier])

    def tournament_winners(self, random: np.random.Generator, *shape: int, size: int) -> Integers:
        # The members are ranked, so a tournament's winner is its lowest index.
        return np.asarray(random.integers(len(self.members), size=(*shape, size)).min(axis=-1))

    def best_genomes(self) -> Genomes:
        """The genomes that it thinks most of, the best first."""
        return self.members

    def curve_metrics(self, fresh_fitness: Callable[[Genomes], Fitness]) -> dict[str, float]:
        """What it adds to each point of the learning curve. Stored fitness is partly luck, so it
        is given a function that scores genomes anew, on other races at each call."""
        return {}

    def self_play_count(self) -> int | None:
        """How many of the genomes from `ask`, from the first on, serve as "self". None is all."""
        return None

    def state(self) -> dict[str, Any]:
        """Plain data from which `restore` carries on exactly."""
        return {"generation": self.generation, "members": self.members, "fitness": self.fitness}

    def restore(self, state: dict[str, Any]) -> None:
        self.generation = int(state["generation"])
        self.done = min(self.generation / self.plan.generations, 1.0)
        self.fitness = finite_array("fitness", state["fitness"], 1e300)
        members = finite_array("members", state["members"], 1e300)
        self.members = members.reshape(len(self.fitness), self.genes)

    def own_state(self) -> dict[str, Any]:
        """The `attributes` of a subclass with no `state` of its own, and those that are `lost`."""
        has_own = type(self).state is not Optimiser.state
        own = {} if has_own else {k: v for k, v in vars(self).items() if k not in _IN_EVERY_STATE}
        kept = {name: value for name, value in own.items() if is_storable(value)}
        settings = {field.name for field in dataclasses.fields(self)}
        return {"attributes": kept, "lost": sorted(own.keys() - kept.keys() - settings)}

    def restore_own(self, attributes: dict[str, Any], lost: list[str]) -> None:
        if lost:
            raise ValueError(
                f"{type(self).__name__}.{lost[0]} is no plain data, so the class needs its own "
                "state and restore methods to be resumed."
            )
        vars(self).update(attributes)

    def generator(self) -> np.random.Generator:
        """This generation's random generator. It follows from the seed, so no checkpoint has it."""
        return np.random.default_rng([self.seed, self.generation])
