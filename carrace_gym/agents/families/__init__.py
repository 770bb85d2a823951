"""The built-in families of compiled controllers. A new one is a file, and an entry here."""

from carrace_gym.agents.families.adaptive import Adaptive
from carrace_gym.agents.families.behavior import Behavior
from carrace_gym.agents.families.continuous import ContinuousMlp
from carrace_gym.agents.families.elman import Elman
from carrace_gym.agents.families.ensemble import Ensemble
from carrace_gym.agents.families.follower import Follower
from carrace_gym.agents.families.heuristic import Heuristic
from carrace_gym.agents.families.matching import Matching
from carrace_gym.agents.families.mlp import Mlp
from carrace_gym.agents.families.neural import Neural, Neural9
from carrace_gym.agents.families.normalised import Normalised
from carrace_gym.agents.families.planner import Planner
from carrace_gym.agents.families.rival import Rival
from carrace_gym.agents.families.scripted import Combined, Greedy, Random, Sensible
from carrace_gym.agents.families.table import EVOLVABLE, FAMILIES, SCRIPTED
from carrace_gym.agents.families.tactical import Tactical
from carrace_gym.agents.families.tanh import Tanh
from carrace_gym.agents.families.tree import Trees
from carrace_gym.agents.families.yielding import Yielding

_EVOLVABLE = (
    *(Neural, Behavior, Tactical, Mlp, ContinuousMlp, Yielding),
    *(Neural9, Heuristic, Adaptive, Tanh, Trees, Elman),
)
SCRIPTED.update({one.name: one for one in (Random, Greedy, Sensible, Combined, Planner, Follower)})
EVOLVABLE.update({one.name: one for one in _EVOLVABLE})
FAMILIES.update(
    SCRIPTED | EVOLVABLE | {one.name: one for one in (Rival, Matching, Ensemble, Normalised)}
)
