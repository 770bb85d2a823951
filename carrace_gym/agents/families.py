"""The table of controller families."""

from typing import Any

from carrace_gym.agents.adaptive import Adaptive
from carrace_gym.agents.behavior import Behavior
from carrace_gym.agents.elman import Elman
from carrace_gym.agents.ensemble import Ensemble
from carrace_gym.agents.family import Family
from carrace_gym.agents.follower import Follower
from carrace_gym.agents.heuristic import Heuristic
from carrace_gym.agents.matching import Matching
from carrace_gym.agents.mlp import Mlp
from carrace_gym.agents.neural import Neural, Neural9
from carrace_gym.agents.normalised import Normalised
from carrace_gym.agents.planner import Planner
from carrace_gym.agents.scripted import Combined, Greedy, Random, Sensible
from carrace_gym.agents.tactical import Tactical
from carrace_gym.agents.tanh import Tanh
from carrace_gym.agents.tree import Trees
from carrace_gym.plugins import find, register
from carrace_gym.settings import build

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
