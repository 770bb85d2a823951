"""The families by name. Each is imported when it is first asked for."""

from typing import Any

from carrace_gym.agents.family import Family
from carrace_gym.runtime.plugins import find, register
from carrace_gym.validation.settings import build

SCRIPTED: dict[str, type[Family] | str] = {
    "random": "carrace_gym.agents.families.designed.scripted:Random",
    "aimless": "carrace_gym.agents.families.designed.scripted:Aimless",
    "greedy": "carrace_gym.agents.families.designed.scripted:Greedy",
    "sensible": "carrace_gym.agents.families.designed.scripted:Sensible",
    "combined": "carrace_gym.agents.families.designed.scripted:Combined",
    "planner": "carrace_gym.agents.families.designed.planner:Planner",
    "follower": "carrace_gym.agents.families.designed.follower:Follower",
    "follower-v0": "carrace_gym.agents.families.designed.follower_v0:FollowerV0",
}
EVOLVABLE: dict[str, type[Family] | str] = {
    "neural": "carrace_gym.agents.families.networks.neural:Neural",
    "behavior": "carrace_gym.agents.families.designed.behavior:Behavior",
    "tactical": "carrace_gym.agents.families.designed.tactical:Tactical",
    "mlp": "carrace_gym.agents.families.networks.mlp:Mlp",
    "continuous-mlp": "carrace_gym.agents.families.networks.continuous:ContinuousMlp",
    "yielding": "carrace_gym.agents.families.networks.yielding:Yielding",
    "neural9": "carrace_gym.papers.adaptive.neural9:Neural9",
    "heuristic": "carrace_gym.papers.adaptive.heuristic:Heuristic",
    "adaptive": "carrace_gym.papers.adaptive.family:Adaptive",
    "tanh": "carrace_gym.papers.humanlike.family:Tanh",
    "tree": "carrace_gym.papers.diversity.family:Trees",
    "elman": "carrace_gym.papers.imitation.family:Elman",
}
# All of those, and the ones that are made from others.
FAMILIES: dict[str, type[Family] | str] = {
    **SCRIPTED,
    **EVOLVABLE,
    "rival": "carrace_gym.agents.families.opponents.rival:Rival",
    "matching": "carrace_gym.papers.adaptive.matching:Matching",
    "ensemble": "carrace_gym.papers.decision.family:Ensemble",
    "normalised": "carrace_gym.agents.families.networks.normalised:Normalised",
    "rescued": "carrace_gym.agents.families.networks.rescued:Rescued",
    "graph": "carrace_gym.agents.families.networks.graph:Graph",
}


def make_family(name: str, /, **settings: Any) -> Family:
    """Make a family of controllers, such as `make_family("mlp", hidden=[16])`.

    Args:
        name: That of a built-in family, or of one that was added.
        settings: Values for its fields.

    Returns:
        The family. Its `genes` is the length of a genome.
    """
    return build(find("family", name, FAMILIES), settings, name)


def add_family(family: type[Family]) -> None:
    """Make a family of your own known by its `name`, to evolution and to agent files.

    Args:
        family: A subclass of `Family`.
    """
    register("family", family, FAMILIES)
    EVOLVABLE[family.name] = family
