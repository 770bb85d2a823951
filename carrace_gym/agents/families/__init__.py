"""The built-in families of compiled controllers. A new one is a file, and an entry here."""

from carrace_gym.agents.families.designed.behavior import Behavior
from carrace_gym.agents.families.designed.follower import Follower
from carrace_gym.agents.families.designed.follower_v0 import FollowerV0
from carrace_gym.agents.families.designed.heuristic import Heuristic
from carrace_gym.agents.families.designed.planner import Planner
from carrace_gym.agents.families.designed.scripted import (
    Aimless,
    Combined,
    Greedy,
    Random,
    Sensible,
)
from carrace_gym.agents.families.designed.tactical import Tactical
from carrace_gym.agents.families.designed.tanh import Tanh
from carrace_gym.agents.families.designed.tree import Trees
from carrace_gym.agents.families.ensemble import Ensemble
from carrace_gym.agents.families.networks.continuous import ContinuousMlp
from carrace_gym.agents.families.networks.elman import Elman
from carrace_gym.agents.families.networks.graph import Graph
from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.agents.families.networks.neural import Neural, Neural9
from carrace_gym.agents.families.networks.normalised import Normalised
from carrace_gym.agents.families.networks.rescued import Rescued
from carrace_gym.agents.families.networks.yielding import Yielding
from carrace_gym.agents.families.opponents.adaptive import Adaptive
from carrace_gym.agents.families.opponents.matching import Matching
from carrace_gym.agents.families.opponents.rival import Rival
from carrace_gym.agents.families.table import EVOLVABLE, FAMILIES, SCRIPTED

_EVOLVABLE = (
    *(Neural, Behavior, Tactical, Mlp, ContinuousMlp, Yielding),
    *(Neural9, Heuristic, Adaptive, Tanh, Trees, Elman),
)
_SCRIPTED = (Random, Aimless, Greedy, Sensible, Combined, Planner, Follower, FollowerV0)
SCRIPTED.update({one.name: one for one in _SCRIPTED})
EVOLVABLE.update({one.name: one for one in _EVOLVABLE})
FAMILIES.update(
    SCRIPTED
    | EVOLVABLE
    | {one.name: one for one in (Rival, Matching, Ensemble, Normalised, Rescued, Graph)}
)
