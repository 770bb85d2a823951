"""The optimisers by name. A new one is a file, and an entry here."""

from carrace_gym.evolve.optimisers.base import Optimiser
from carrace_gym.runtime.plugins import find, register

OPTIMISERS: dict[str, type[Optimiser] | str] = {
    "plus": "carrace_gym.evolve.optimisers.plus:PlusStrategy",
    "genetic": "carrace_gym.evolve.optimisers.genetic:GeneticAlgorithm",
    "cma": "carrace_gym.evolve.optimisers.cmaes:CmaEs",
    "es": "carrace_gym.evolve.optimisers.es:EvolutionStrategy",
    "pruning-es": "carrace_gym.evolve.optimisers.pruning:PruningStrategy",
    "pareto": "carrace_gym.papers.humanlike.optimiser:ParetoStrategy",
    "nsga2": "carrace_gym.evolve.optimisers.nsga2:Nsga2",
    "nsga2-gaussian": "carrace_gym.papers.imitation.optimiser:GaussianNsga2",
    "gp": "carrace_gym.papers.diversity.genetic_programming:GeneticProgramming",
    "random": "carrace_gym.evolve.optimisers.random_search:RandomSearch",
}


def optimiser_named(name: str) -> type[Optimiser]:
    return find("optimiser", name, OPTIMISERS)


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
