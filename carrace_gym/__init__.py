"""Gymnasium environments for the point-to-point car race of the IEEE CEC 2007 competition.

Importing the package registers the env ids. All else, numba included, loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from carrace_gym.registration import register_envs

if TYPE_CHECKING:
    from carrace_gym.agents.controller import Controller as Controller
    from carrace_gym.agents.files import save_agent as save_agent
    from carrace_gym.agents.interface import Agent as Agent
    from carrace_gym.agents.loading import agent_names as agent_names
    from carrace_gym.agents.loading import load_agent as load_agent
    from carrace_gym.arena.comparison import compare as compare
    from carrace_gym.arena.evaluation import evaluate as evaluate
    from carrace_gym.envs.parallel import parallel_env as parallel_env
    from carrace_gym.envs.sb3 import make_sb3_vec_env as make_sb3_vec_env
    from carrace_gym.learn.export import from_sb3 as from_sb3
    from carrace_gym.sim.noise import Noise as Noise
    from carrace_gym.sim.observation import Obs as Obs
    from carrace_gym.sim.readings import Readings as Readings

__version__ = "0.1.0"

_HOMES = {
    "Agent": "agents.interface",
    "Controller": "agents.controller",
    "Noise": "sim.noise",
    "Obs": "sim.observation",
    "Readings": "sim.readings",
    "agent_names": "agents.loading",
    "compare": "arena.comparison",
    "Objective": "evolve.objective",
    "run_evolution": "evolve.evolution",
    "run_training": "learn.training",
    "make_family": "agents.families",
    "tournament": "arena.tournament",
    "evaluate": "arena.evaluation",
    "from_sb3": "learn.export",
    "load_agent": "agents.loading",
    "make_sb3_vec_env": "envs.sb3",
    "parallel_env": "envs.parallel",
    "save_agent": "agents.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


register_envs()
