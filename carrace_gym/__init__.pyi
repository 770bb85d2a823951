from .agents.controller import Controller
from .agents.families.table import add_family, make_family
from .agents.family import Family
from .agents.files import save_agent
from .agents.interface import Agent
from .agents.loading import agent_names, load_agent
from .envs.parallel import parallel_env
from .envs.sb3 import make_sb3_vec_env
from .evaluation.analysis import behaviour, correlations, sensor_use
from .evaluation.balance import balance
from .evaluation.comparison import compare
from .evaluation.demonstrations import demonstrations
from .evaluation.habits import habits, target_habits
from .evaluation.scores import evaluate
from .evaluation.tournament import tournament
from .evolve.decision_maker import ensemble_trial, evolve_ensemble
from .evolve.evolution import run_evolution
from .evolve.front import load_front
from .evolve.imitation import imitate
from .evolve.merging import merge_fronts
from .evolve.metrics import add_objective
from .evolve.objective import Objective
from .evolve.optimisers.base import Optimiser
from .evolve.optimisers.table import add_optimiser
from .learn.export import from_sb3, from_torch
from .learn.training import run_training
from .rollout.recording import load_recording, load_recordings
from .runtime.plugins import load_plugin
from .sim.circuit_observation import CircuitObs
from .sim.circuits.designs import generate_circuit
from .sim.circuits.loading import load_circuit
from .sim.circuits.readings import CircuitReadings
from .sim.config import RaceConfig
from .sim.field.noise import Noise
from .sim.field.readings import Readings
from .sim.observation import Obs
from .sweeps.running import run_sweep

__version__: str
__all__ = [
    "Agent",
    "CircuitObs",
    "CircuitReadings",
    "Controller",
    "Family",
    "Noise",
    "Objective",
    "Obs",
    "Optimiser",
    "RaceConfig",
    "Readings",
    "add_family",
    "add_objective",
    "add_optimiser",
    "agent_names",
    "balance",
    "behaviour",
    "compare",
    "correlations",
    "demonstrations",
    "ensemble_trial",
    "evaluate",
    "evolve_ensemble",
    "from_sb3",
    "from_torch",
    "generate_circuit",
    "habits",
    "imitate",
    "load_agent",
    "load_circuit",
    "load_front",
    "load_plugin",
    "load_recording",
    "load_recordings",
    "make_family",
    "make_sb3_vec_env",
    "merge_fronts",
    "parallel_env",
    "run_evolution",
    "run_sweep",
    "run_training",
    "save_agent",
    "sensor_use",
    "target_habits",
    "tournament",
]
