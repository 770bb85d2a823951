"""What an evolution run is to do."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from carrace_gym.agents.families import EVOLVABLE
from carrace_gym.agents.family import Family
from carrace_gym.arena.task import SELF, Task
from carrace_gym.checks import look_up, whole_number
from carrace_gym.evolve.cmaes import CmaEs
from carrace_gym.evolve.genetic import GeneticAlgorithm
from carrace_gym.evolve.optimiser import Optimiser
from carrace_gym.evolve.plus import PlusStrategy
from carrace_gym.settings import build

OPTIMISERS: dict[str, type[Optimiser]] = {
    optimiser.name: optimiser for optimiser in (PlusStrategy, GeneticAlgorithm, CmaEs)
}


@dataclass(frozen=True, kw_only=True)
class Evolution(Task):
    """The defaults are the experiment of the thesis's section 4.2.1."""

    opponents: tuple[str, ...] = ("sensible", SELF)
    family: str = "neural"
    family_settings: Mapping[str, Any] = field(default_factory=dict)
    optimiser: str = "plus"
    optimiser_settings: Mapping[str, Any] = field(default_factory=dict)
    generations: int = 200
    races: int = 5  # a genome, against each opponent, in each generation
    selection_races: int = 200  # a finalist, against each fixed opponent

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("generations", "races", "selection_races"):
            whole_number(name, getattr(self, name), 1, 100_000)
        # Spell the defaults out, so that a stored run does not depend on them.
        object.__setattr__(self, "family_settings", dataclasses.asdict(self.make_family()))
        object.__setattr__(self, "optimiser_settings", dataclasses.asdict(self.make_optimiser()))

    def make_family(self) -> Family:
        return build(look_up("family", self.family, EVOLVABLE), self.family_settings, self.family)

    def make_optimiser(self) -> Optimiser:
        kind = look_up("optimiser", self.optimiser, OPTIMISERS)
        return build(kind, self.optimiser_settings, self.optimiser)
