"""What an evolution run is to do."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from carrace_gym.agents.families import EVOLVABLE
from carrace_gym.agents.family import Family
from carrace_gym.arena.task import SELF, Task
from carrace_gym.checks import look_up, names, whole_number
from carrace_gym.evolve.aims import SCORE
from carrace_gym.evolve.cmaes import CmaEs
from carrace_gym.evolve.genetic import GeneticAlgorithm
from carrace_gym.evolve.objective import Objective
from carrace_gym.evolve.optimiser import Optimiser
from carrace_gym.evolve.pareto import Nsga2, ParetoStrategy
from carrace_gym.evolve.plus import PlusStrategy
from carrace_gym.settings import build

OPTIMISERS: dict[str, type[Optimiser]] = {
    optimiser.name: optimiser
    for optimiser in (PlusStrategy, GeneticAlgorithm, CmaEs, ParetoStrategy, Nsga2)
}


@dataclass(frozen=True, kw_only=True)
class Evolution(Task):
    """The defaults are the experiment of the thesis's section 4.2.1."""

    opponents: tuple[str, ...] = ("sensible", SELF)
    family: str = "neural"
    family_settings: Mapping[str, Any] = field(default_factory=dict)
    optimiser: str = "plus"
    optimiser_settings: Mapping[str, Any] = field(default_factory=dict)
    objectives: tuple[str, ...] = (SCORE,)
    target: str | Mapping[str, Any] = "human"  # the habits that all but the score compare with
    generations: int = 200
    races: int = 5  # a genome, against each opponent, in each generation
    selection_races: int = 200  # a finalist, against each fixed opponent

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("generations", "races", "selection_races"):
            whole_number(name, getattr(self, name), 1, 100_000)
        if (
            len(names("objectives", self.objectives)) > 1
            and not self.make_optimiser().many_objectives
        ):
            raise ValueError(
                f"Several objectives need the optimiser pareto or nsga2, not {self.optimiser}."
            )
        # Spell the defaults out, so that a stored run does not depend on them.
        object.__setattr__(self, "family_settings", dataclasses.asdict(self.make_family()))
        object.__setattr__(self, "optimiser_settings", dataclasses.asdict(self.make_optimiser()))

    def make_family(self) -> Family:
        return build(look_up("family", self.family, EVOLVABLE), self.family_settings, self.family)

    def make_objective(self, threads: int) -> Objective:
        shared = ("opponents", "races", "seed", "objectives", "target")
        task = ("env", "rules", "track", "reaction_delay", "key_hold")
        return Objective(threads=threads, **{name: getattr(self, name) for name in shared + task})

    def make_optimiser(self) -> Optimiser:
        kind = look_up("optimiser", self.optimiser, OPTIMISERS)
        return build(kind, self.optimiser_settings, self.optimiser)
