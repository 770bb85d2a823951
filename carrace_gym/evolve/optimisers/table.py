"""The optimisers by name. A new one is a file, and an entry here."""

from carrace_gym.evolve.optimisers.base import Optimiser
from carrace_gym.evolve.optimisers.cmaes import CmaEs
from carrace_gym.evolve.optimisers.es import EvolutionStrategy
from carrace_gym.evolve.optimisers.genetic import GeneticAlgorithm
from carrace_gym.evolve.optimisers.genetic_programming import GeneticProgramming
from carrace_gym.evolve.optimisers.nsga2 import GaussianNsga2, Nsga2
from carrace_gym.evolve.optimisers.pareto import ParetoStrategy
from carrace_gym.evolve.optimisers.plus import PlusStrategy
from carrace_gym.evolve.optimisers.random_search import RandomSearch
from carrace_gym.runtime.plugins import register

OPTIMISERS: dict[str, type[Optimiser]] = {
    optimiser.name: optimiser
    for optimiser in (
        *(PlusStrategy, GeneticAlgorithm, CmaEs, EvolutionStrategy, ParetoStrategy),
        *(Nsga2, GaussianNsga2, GeneticProgramming, RandomSearch),
    )
}


def add_optimiser(optimiser: type[Optimiser]) -> None:
    """Make an optimiser of your own known to evolution by its `name`.

    Args:
        optimiser: A dataclass that subclasses `Optimiser`.
    """
    if not issubclass(optimiser, Optimiser) or "__dataclass_fields__" not in vars(optimiser):
        raise TypeError(
            f"{optimiser.__name__} must subclass carrace_gym.Optimiser, as a @dataclass whose "
            "fields are its settings."
        )
    register("optimiser", optimiser, OPTIMISERS)
