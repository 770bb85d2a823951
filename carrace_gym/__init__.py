"""Gymnasium environments for the point-to-point car race of the IEEE CEC 2007 competition.

Importing the package registers the env ids. All else, numba included, loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from carrace_gym.envs.registration import register_envs

if TYPE_CHECKING:
    from carrace_gym.agents.controller import Controller as Controller
    from carrace_gym.agents.family import Family as Family
    from carrace_gym.agents.files import save_agent as save_agent
    from carrace_gym.agents.interface import Agent as Agent
    from carrace_gym.agents.loading import agent_names as agent_names
    from carrace_gym.agents.loading import load_agent as load_agent
    from carrace_gym.agents.registry import add_family as add_family
    from carrace_gym.agents.registry import make_family as make_family
    from carrace_gym.envs.parallel import parallel_env as parallel_env
    from carrace_gym.envs.sb3 import make_sb3_vec_env as make_sb3_vec_env
    from carrace_gym.evaluation.analysis import behaviour as behaviour
    from carrace_gym.evaluation.analysis import correlations as correlations
    from carrace_gym.evaluation.analysis import sensor_use as sensor_use
    from carrace_gym.evaluation.balance import balance as balance
    from carrace_gym.evaluation.comparison import compare as compare
    from carrace_gym.evaluation.habits import habits as habits
    from carrace_gym.evaluation.habits import target_habits as target_habits
    from carrace_gym.evaluation.scores import evaluate as evaluate
    from carrace_gym.evaluation.tournament import tournament as tournament
    from carrace_gym.evolve.decision_maker import ensemble_trial as ensemble_trial
    from carrace_gym.evolve.decision_maker import evolve_ensemble as evolve_ensemble
    from carrace_gym.evolve.evolution import run_evolution as run_evolution
    from carrace_gym.evolve.front import load_front as load_front
    from carrace_gym.evolve.merging import merge_fronts as merge_fronts
    from carrace_gym.evolve.metrics import add_objective as add_objective
    from carrace_gym.evolve.objective import Objective as Objective
    from carrace_gym.evolve.optimisers.base import Optimiser as Optimiser
    from carrace_gym.evolve.settings import add_optimiser as add_optimiser
    from carrace_gym.learn.export import from_sb3 as from_sb3
    from carrace_gym.learn.export import from_torch as from_torch
    from carrace_gym.learn.training import run_training as run_training
    from carrace_gym.rollout.recording import demonstrations as demonstrations
    from carrace_gym.rollout.recording import load_recording as load_recording
    from carrace_gym.rollout.recording import load_recordings as load_recordings
    from carrace_gym.runtime.plugins import load_plugin as load_plugin
    from carrace_gym.sim.circuits.designs import generate_circuit as generate_circuit
    from carrace_gym.sim.circuits.loading import load_circuit as load_circuit
    from carrace_gym.sim.circuits.observation import CircuitObs as CircuitObs
    from carrace_gym.sim.circuits.readings import CircuitReadings as CircuitReadings
    from carrace_gym.sim.config import RaceConfig as RaceConfig
    from carrace_gym.sim.field.noise import Noise as Noise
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
    "Noise": "sim.field.noise",
    "Objective": "evolve.objective",
    "Obs": "sim.observation",
    "Optimiser": "evolve.optimisers.base",
    "RaceConfig": "sim.config",
    "Readings": "sim.readings",
    "add_family": "agents.registry",
    "add_objective": "evolve.metrics",
    "add_optimiser": "evolve.settings",
    "agent_names": "agents.loading",
    "balance": "evaluation.balance",
    "behaviour": "evaluation.analysis",
    "compare": "evaluation.comparison",
    "correlations": "evaluation.analysis",
    "demonstrations": "rollout.recording",
    "ensemble_trial": "evolve.decision_maker",
    "evaluate": "evaluation.scores",
    "evolve_ensemble": "evolve.decision_maker",
    "from_sb3": "learn.export",
    "from_torch": "learn.export",
    "generate_circuit": "sim.circuits.designs",
    "habits": "evaluation.habits",
    "load_agent": "agents.loading",
    "load_circuit": "sim.circuits.loading",
    "load_front": "evolve.front",
    "load_plugin": "runtime.plugins",
    "load_recording": "rollout.recording",
    "load_recordings": "rollout.recording",
    "make_family": "agents.registry",
    "make_sb3_vec_env": "envs.sb3",
    "merge_fronts": "evolve.merging",
    "parallel_env": "envs.parallel",
    "run_evolution": "evolve.evolution",
    "run_sweep": "sweeps.running",
    "run_training": "learn.training",
    "save_agent": "agents.files",
    "sensor_use": "evaluation.analysis",
    "target_habits": "evaluation.habits",
    "tournament": "evaluation.tournament",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


register_envs()
