"""The table of controller families."""

from carrace_gym.agents.family import Family
from carrace_gym.agents.mlp import Mlp
from carrace_gym.agents.neural import Neural
from carrace_gym.agents.scripted import Combined, Greedy, Random, Sensible

SCRIPTED: dict[str, type[Family]] = {
    family.name: family for family in (Random, Greedy, Sensible, Combined)
}
EVOLVABLE: dict[str, type[Family]] = {family.name: family for family in (Neural, Mlp)}
FAMILIES = SCRIPTED | EVOLVABLE
