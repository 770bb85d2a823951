"""Every public function that races, against `evaluate` or `gym.make` on such races."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import carrace_gym
from baselines.cliffs.env_cases import SENSIBLE
from baselines.cliffs.interfaces import Single
from baselines.cliffs.survey import Case
from carrace_gym.experiments.timing.workloads import Workload, population
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import save_recording
from carrace_gym.sim.rules import RACE_STEPS

# Their own cases are in `env_cases`.
TIMED_AS_INTERFACES = {
    "Controller",
    "evaluate",
    "make_sb3_vec_env",
    "parallel_env",
    "parallel_vec_env",
}
# These give the functions that are timed here to other processes, whose time we would not see.
RACE_IN_OTHER_PROCESSES = {"MeteredTask", "benchmark", "run_sweep"}
DO_NO_RACING = {
    *("Agent", "Benchmark", "BenchmarkTask", "BudgetSpent", "CircuitObs", "CircuitReadings"),
    *("Family", "Learner", "Noise", "Obs", "Optimiser", "Physics", "Pixels", "RaceConfig"),
    *("Readings", "Replay", "Task", "add_family", "add_learner", "add_objective", "add_optimiser"),
    *("agent_names", "compiled", "from_sb3", "from_torch", "generate_circuit", "load_agent"),
    *("load_circuit", "load_front", "load_plugin", "make_family", "save_agent", "sensor_use"),
    *("load_benchmark", "target_habits", "to_sb3"),
}

_RACES = (32, 512)
_OTHER, _NETWORK = "builtin:combined", "builtin:ppo"
_MEMBERS, _CIRCUIT = ("builtin:fast", "builtin:careful"), "builtin:bean"
_POPULATION = 16
_UNMEASURED = {"opponents": ["solo"], "curve_points": 1, "curve_races": 1}


def _counted(steps: int, function: Callable[..., object], *given: Any, **options: Any) -> Workload:
    def workload() -> int:
        function(*given, **options)
        return steps

    return workload


def _racing(function: Callable[..., object], *agents: Any, times: int = 1, **options: Any) -> Any:
    """For a function that drives `times` races for each of its `races`."""
    return lambda races: _counted(
        times * races * RACE_STEPS, function, *agents, races=races, **options
    )


def _objective(races: int) -> Workload:
    network = carrace_gym.load_agent(_NETWORK)
    objective = carrace_gym.Objective(["solo"], races // _POPULATION, threads=1)
    genomes = np.tile(network.genome, (_POPULATION, 1))
    return _counted(races * RACE_STEPS, objective.of_genomes, network.family, genomes)


def _run(run: Callable[..., carrace_gym.Controller], settings: dict[str, Any]) -> Workload:
    def workload() -> int:
        with tempfile.TemporaryDirectory() as folder:
            return int(run(folder, _UNMEASURED | settings, threads=1).made["steps"])

    return workload


def _one_generation(races: int) -> dict[str, Any]:
    return {
        "generations": 1,
        "optimiser_settings": {"population": _POPULATION},
        "races": races // _POPULATION,
        "selection_races": 1,
    }


def _evolution(races: int) -> Workload:
    return _run(carrace_gym.run_evolution, _one_generation(races) | {"family": "mlp"})


def _training(races: int) -> Workload:
    return _run(carrace_gym.run_training, {"steps": races * RACE_STEPS})


def _imitation(races: int) -> Workload:
    recordings = carrace_gym.load_recordings(_recorded_race())

    def imitate(folder: str, settings: dict[str, Any], threads: int) -> carrace_gym.Controller:
        return carrace_gym.imitate(recordings, folder, settings, threads=threads).agent

    return _run(imitate, _one_generation(races))


def _merging(races: int) -> Workload:
    settings = _UNMEASURED | _one_generation(races) | {"family": "mlp", "optimiser": "nsga2"}
    with tempfile.TemporaryDirectory() as folder:
        carrace_gym.run_evolution(folder, settings | {"objectives": ["score", "histo1"]})
        front = carrace_gym.load_front(folder)
    merge = _racing(carrace_gym.merge_fronts, [front], times=len(front.members), threads=1)
    return merge(races)


def _ensemble_trial(races: int) -> Workload:
    ensemble = carrace_gym.evolve_ensemble(_MEMBERS, _CIRCUIT, races=8)
    trial = _racing(carrace_gym.ensemble_trial, ensemble, times=len(_MEMBERS) + 1, **_ON_A_CIRCUIT)
    return trial(races)


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """It is removed when the process ends."""
    return tempfile.TemporaryDirectory()


def _recorded_race() -> Path:
    race = LiveRace(carrace_gym.RaceConfig(), 0, [Driver("", carrace_gym.load_agent(SENSIBLE))])
    return save_recording(race.finish(), Path(_scratch_folder().name))


_ON_A_CIRCUIT = {"circuit": _CIRCUIT, "max_episode_steps": RACE_STEPS, "threads": 1}
_PLAIN = {
    "evaluate, alone": _racing(carrace_gym.evaluate, SENSIBLE, threads=1),
    "evaluate, a duel": _racing(carrace_gym.evaluate, SENSIBLE, _OTHER, threads=1),
    "evaluate, a network": _racing(carrace_gym.evaluate, _NETWORK, threads=1),
    "evaluate, on a circuit": _racing(carrace_gym.evaluate, _MEMBERS[0], **_ON_A_CIRCUIT),
}
# By what they are timed against. Each makes a workload from a number of races.
_OF_MANY_RACES: dict[str, dict[str, Callable[[int], Workload]]] = {
    "evaluate, alone": {
        "behaviour": _racing(carrace_gym.behaviour, SENSIBLE, threads=1),
        "correlations": _racing(carrace_gym.correlations, SENSIBLE),
        "habits": _racing(carrace_gym.habits, SENSIBLE, threads=1),
    },
    "evaluate, a duel": {
        "balance": _racing(carrace_gym.balance, SENSIBLE, _OTHER, threads=1),
        # Two agents have three matchups each.
        "compare": _racing(carrace_gym.compare, [SENSIBLE, _OTHER], times=6, threads=1),
        "tournament": _racing(carrace_gym.tournament, [SENSIBLE, _OTHER], times=2, threads=1),
    },
    "evaluate, a network": {
        "Objective": _objective,
        "Population": lambda races: population(_POPULATION, races // _POPULATION),
        "imitate": _imitation,
        "merge_fronts": _merging,
        "run_evolution": _evolution,
        "run_training": _training,
    },
    "evaluate, on a circuit": {
        "ensemble_trial": _ensemble_trial,
        "evolve_ensemble": _racing(
            carrace_gym.evolve_ensemble, _MEMBERS, times=len(_MEMBERS), **_ON_A_CIRCUIT
        ),
    },
}
_OF_ONE_RACE: dict[str, Callable[[], Workload]] = {
    "replay": lambda: _counted(RACE_STEPS, carrace_gym.replay, SENSIBLE),
    "load_recording": lambda: _counted(RACE_STEPS, carrace_gym.load_recording, _recorded_race()),
    "load_recordings": lambda: _counted(RACE_STEPS, carrace_gym.load_recordings, _recorded_race()),
    "demonstrations": lambda: _counted(
        RACE_STEPS, carrace_gym.demonstrations, carrace_gym.load_recordings(_recorded_race())
    ),
}


def function_cases() -> Iterator[Case]:
    for against, functions in _OF_MANY_RACES.items():
        for name, make in functions.items():
            for races in _RACES:
                sides = (functools.partial(each, races) for each in (make, _PLAIN[against]))
                yield Case(name, f"{races} races", against, *sides)
    for name, make_one in _OF_ONE_RACE.items():
        yield Case(name, "1 race", "the steps of gym.make", make_one, lambda: Single(1).steps)
