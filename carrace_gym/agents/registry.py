"""The table of controller families."""

from typing import Any

from carrace_gym.agents.families.adaptive import Adaptive
from carrace_gym.agents.families.behavior import Behavior
from carrace_gym.agents.families.elman import Elman
from carrace_gym.agents.families.ensemble import Ensemble
from carrace_gym.agents.families.follower import Follower
from carrace_gym.agents.families.heuristic import Heuristic
from carrace_gym.agents.families.matching import Matching
from carrace_gym.agents.families.mlp import Mlp
from carrace_gym.agents.families.neural import Neural, Neural9
from carrace_gym.agents.families.normalised import Normalised
from carrace_gym.agents.families.planner import Planner
from carrace_gym.agents.families.scripted import Combined, Greedy, Random, Sensible
from carrace_gym.agents.families.tactical import Tactical
from carrace_gym.agents.families.tanh import Tanh
from carrace_gym.agents.families.tree import Trees
from carrace_gym.agents.family import Family
from carrace_gym.runtime.plugins import find, register
from carrace_gym.validation.settings import build

SCRIPTED: dict[str, type[Family]] = {
    family.name: family for family in (Random, Greedy, Sensible, Combined, Planner, Follower)
}
EVOLVABLE: dict[str, type[Family]] = {
    family.name: family
    for family in (
        Neural,
        Behavior,
        Tactical,
        Mlp,
        Neural9,
        Heuristic,
        Adaptive,
        Tanh,
        Trees,
        Elman,
    )
}
FAMILIES = (
    SCRIPTED | EVOLVABLE | {family.name: family for family in (Matching, Ensemble, Normalised)}
)


def make_family(name: str, /, **settings: Any) -> Family:
    """For example `make_family("mlp", hidden=[16])`."""
    return build(find("family", name, FAMILIES), settings, name)


def add_family(family: type[Family]) -> None:
    """Make a family of your own known by its name, to evolution and to agent files."""
    register("family", family, FAMILIES)
    EVOLVABLE[family.name] = family
