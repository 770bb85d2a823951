"""Gymnasium environments for the point-to-point car race of the IEEE CEC 2007 competition.

Importing the package registers the env ids. All else, numba included, loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from carrace_gym.registration import register_envs

if TYPE_CHECKING:
    from carrace_gym.agents.controller import Controller as Controller
    from carrace_gym.agents.families import add_family as add_family
    from carrace_gym.agents.families import make_family as make_family
    from carrace_gym.agents.family import Family as Family
    from carrace_gym.agents.files import save_agent as save_agent
    from carrace_gym.agents.interface import Agent as Agent
    from carrace_gym.agents.loading import agent_names as agent_names
    from carrace_gym.agents.loading import load_agent as load_agent
    from carrace_gym.arena.analysis import behaviour as behaviour
    from carrace_gym.arena.analysis import correlations as correlations
    from carrace_gym.arena.analysis import sensor_use as sensor_use
    from carrace_gym.arena.balance import balance as balance
    from carrace_gym.arena.comparison import compare as compare
    from carrace_gym.arena.evaluation import evaluate as evaluate
    from carrace_gym.arena.habits import habits as habits
    from carrace_gym.arena.habits import target_habits as target_habits
    from carrace_gym.arena.tournament import tournament as tournament
    from carrace_gym.envs.parallel import parallel_env as parallel_env
    from carrace_gym.envs.sb3 import make_sb3_vec_env as make_sb3_vec_env
    from carrace_gym.evolve.aims import add_objective as add_objective
    from carrace_gym.evolve.evolution import run_evolution as run_evolution
    from carrace_gym.evolve.front import load_front as load_front
    from carrace_gym.evolve.merging import merge_fronts as merge_fronts
    from carrace_gym.evolve.objective import Objective as Objective
    from carrace_gym.evolve.optimiser import Optimiser as Optimiser
    from carrace_gym.evolve.picker import ensemble_trial as ensemble_trial
    from carrace_gym.evolve.picker import evolve_ensemble as evolve_ensemble
    from carrace_gym.evolve.settings import add_optimiser as add_optimiser
    from carrace_gym.human.recording import demonstrations as demonstrations
    from carrace_gym.human.recording import load_recording as load_recording
    from carrace_gym.human.recording import load_recordings as load_recordings
    from carrace_gym.learn.export import from_sb3 as from_sb3
    from carrace_gym.learn.export import from_torch as from_torch
    from carrace_gym.learn.training import run_training as run_training
    from carrace_gym.plugins import load_plugin as load_plugin
    from carrace_gym.sim.circuits.catalogue import load_circuit as load_circuit
    from carrace_gym.sim.circuits.designs import generate_circuit as generate_circuit
    from carrace_gym.sim.circuits.observation import CircuitObs as CircuitObs
    from carrace_gym.sim.circuits.readings import CircuitReadings as CircuitReadings
    from carrace_gym.sim.config import RaceConfig as RaceConfig
    from carrace_gym.sim.noise import Noise as Noise
    from carrace_gym.sim.observation import Obs as Obs
    from carrace_gym.sim.readings import Readings as Readings
    from carrace_gym.sweeps.running import run_sweep as run_sweep

__version__ = "0.3.0.dev0"

_HOMES = {
    "Agent": "agents.interface",
    "CircuitObs": "sim.circuits.observation",
    "CircuitReadings": "sim.circuits.readings",
    "Controller": "agents.controller",
    "Family": "agents.family",
    "Noise": "sim.noise",
    "Objective": "evolve.objective",
    "Obs": "sim.observation",
    "Optimiser": "evolve.optimiser",
    "RaceConfig": "sim.config",
    "Readings": "sim.readings",
    "add_family": "agents.families",
    "add_objective": "evolve.aims",
    "add_optimiser": "evolve.settings",
    "agent_names": "agents.loading",
    "balance": "arena.balance",
    "behaviour": "arena.analysis",
    "compare": "arena.comparison",
    "correlations": "arena.analysis",
    "demonstrations": "human.recording",
    "ensemble_trial": "evolve.picker",
    "evaluate": "arena.evaluation",
    "evolve_ensemble": "evolve.picker",
    "from_sb3": "learn.export",
    "from_torch": "learn.export",
    "generate_circuit": "sim.circuits.designs",
    "habits": "arena.habits",
    "load_agent": "agents.loading",
    "load_circuit": "sim.circuits.catalogue",
    "load_front": "evolve.front",
    "load_plugin": "plugins",
    "load_recording": "human.recording",
    "load_recordings": "human.recording",
    "make_family": "agents.families",
    "make_sb3_vec_env": "envs.sb3",
    "merge_fronts": "evolve.merging",
    "parallel_env": "envs.parallel",
    "run_evolution": "evolve.evolution",
    "run_sweep": "sweeps.running",
    "run_training": "learn.training",
    "save_agent": "agents.files",
    "sensor_use": "arena.analysis",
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
