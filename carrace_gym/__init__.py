"""Gymnasium environments for the point-to-point car race of the IEEE CEC 2007 competition.

Importing the package registers the env ids. All else, numba included, loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from carrace_gym.registration import register_envs

if TYPE_CHECKING:
    from carrace_gym.agents.controller import Controller as Controller
    from carrace_gym.agents.families import make_family as make_family
    from carrace_gym.agents.files import save_agent as save_agent
    from carrace_gym.agents.interface import Agent as Agent
    from carrace_gym.agents.loading import agent_names as agent_names
    from carrace_gym.agents.loading import load_agent as load_agent
    from carrace_gym.arena.balance import balance as balance
    from carrace_gym.arena.comparison import compare as compare
    from carrace_gym.arena.evaluation import evaluate as evaluate
    from carrace_gym.arena.habits import habits as habits
    from carrace_gym.arena.habits import target_habits as target_habits
    from carrace_gym.arena.tournament import tournament as tournament
    from carrace_gym.envs.parallel import parallel_env as parallel_env
    from carrace_gym.envs.sb3 import make_sb3_vec_env as make_sb3_vec_env
    from carrace_gym.evolve.evolution import run_evolution as run_evolution
    from carrace_gym.evolve.front import load_front as load_front
    from carrace_gym.evolve.objective import Objective as Objective
    from carrace_gym.human.recording import load_recording as load_recording
    from carrace_gym.learn.export import from_sb3 as from_sb3
    from carrace_gym.learn.training import run_training as run_training
    from carrace_gym.sim.noise import Noise as Noise
    from carrace_gym.sim.observation import Obs as Obs
    from carrace_gym.sim.readings import Readings as Readings

__version__ = "0.1.0"

_HOMES = {
    "Agent": "agents.interface",
    "Controller": "agents.controller",
    "Noise": "sim.noise",
    "Objective": "evolve.objective",
    "Obs": "sim.observation",
    "Readings": "sim.readings",
    "agent_names": "agents.loading",
    "balance": "arena.balance",
    "compare": "arena.comparison",
    "evaluate": "arena.evaluation",
    "from_sb3": "learn.export",
    "habits": "arena.habits",
    "load_agent": "agents.loading",
    "load_front": "evolve.front",
    "load_recording": "human.recording",
    "make_family": "agents.families",
    "make_sb3_vec_env": "envs.sb3",
    "parallel_env": "envs.parallel",
    "run_evolution": "evolve.evolution",
    "run_training": "learn.training",
    "save_agent": "agents.files",
    "target_habits": "arena.habits",
    "tournament": "arena.tournament",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


register_envs()
