"""Measuring speed through the public API, beside Gymnasium's CartPole."""

import functools
import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from carrace_gym.agents.compiling import compiled
from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.experiments.timing.learner import timed_run
from carrace_gym.runtime.plugins import run_script
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL, Circuit
from carrace_gym.sim.circuits.designs import generate_circuit
from carrace_gym.sim.circuits.loading import CircuitLike, load_circuit
from carrace_gym.sim.presets import CIRCUIT_ENV, PLAIN_CIRCUIT_ENV
from carrace_gym.sim.rules import RACE_STEPS

Workload = Callable[[], int]  # does a short stretch of work, and says how many env steps that was

_STRETCH = 2 * (RACE_STEPS + 1)  # steps: whole races, with their resets
_EVALUATED_RACES = 8192
_MONZA = 5793.0  # metres


def _actions(space: Any, shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(0).integers(space.n, size=shape)


def _single(env_id: str) -> Workload:
    env = gym.make(env_id)
    env.reset(seed=0)
    actions = _actions(env.action_space, (_STRETCH,)).tolist()

    def workload() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return workload


def _vector(env_id: str, count: int, **arguments: Any) -> Workload:
    envs = gym.make_vec(env_id, count, vectorization_mode="vector_entry_point", **arguments)
    envs.reset(seed=0)
    actions = list(_actions(envs.single_action_space, (64, count)))

    def workload() -> int:
        for row in itertools.islice(itertools.cycle(actions), _STRETCH):
            envs.step(row)
        return _STRETCH * count

    return workload


def _evaluation(threads: int, agent: AgentLike = "builtin:sensible") -> Workload:
    return lambda: len(evaluate(agent, races=_EVALUATED_RACES, threads=threads).scores) * RACE_STEPS


def _training(**functions: Any) -> Workload:
    """The symmetric view has no place for added entries, so neither side takes it."""
    return lambda: timed_run({"steps": 400_000, "symmetric": False, **functions}, 1)[1]


def users_functions() -> dict[str, Any]:
    """Each call gives new ones, which have yet to be compiled."""
    module = run_script(Path(__file__).with_name("users_functions.py")).module
    names = {"reward": "smooth", "observe": "gaps", "end_when": "spun", "driver": "sensible"}
    return {role: compiled(getattr(module, name)) for role, name in names.items()}


def _three_functions() -> dict[str, Any]:
    return {role: each for role, each in users_functions().items() if role != "driver"}


def _crowd(driver: str, cars: int, **options: Any) -> Workload:
    """Each car's step counts."""

    def workload() -> int:
        result = evaluate(
            driver, driver, 512, threads=1, num_cars=cars, max_episode_steps=RACE_STEPS, **options
        )
        return len(result.scores) * RACE_STEPS * cars

    return workload


@dataclass(frozen=True)
class Timing:
    ours: str
    yardstick: str
    target: float  # the least ratio that the project aims for
    make_ours: Callable[[], Workload]
    make_baseline: Callable[[], Workload]


def _vector_timing(env_id: str, count: int, what: str, target: float) -> Timing:
    return Timing(
        f"vector, {count} envs, {what}",
        f"CartPole vector, {count}",
        target,
        functools.partial(_vector, env_id, count),
        functools.partial(_vector, "CartPole-v1", count),
    )


TIMINGS = (
    Timing(
        "gym.make, solo",
        "CartPole gym.make",
        2,
        lambda: _single("CarRace-v0"),
        lambda: _single("CartPole-v1"),
    ),
    _vector_timing("CarRace-v0", 64, "solo", 6),
    _vector_timing("CarRace-v0", 1024, "solo", 3.2),
    _vector_timing("CarRaceDuel-v0", 1024, "duel with sensible", 1),
    Timing(
        "evaluate sensible, solo",
        "CartPole vector, 4096",
        2,
        lambda: _evaluation(1),
        lambda: _vector("CartPole-v1", 4096),
    ),
    Timing(
        "evaluate sensible, 2 threads",
        "the same on 1 thread",
        1.7,
        lambda: _evaluation(2),
        lambda: _evaluation(1),
    ),
    Timing(
        "vector, 32768 envs, 2 threads",
        "the same on 1 thread",
        1.5,
        lambda: _vector("CarRace-v0", 2**15, threads=2),
        lambda: _vector("CarRace-v0", 2**15, threads=1),
    ),
    Timing(
        "vector, 1024 envs, a user's reward, two entries and ending",
        "the same with none",
        0.9,
        lambda: _vector("CarRace-v0", 1024, **_three_functions()),
        lambda: _vector("CarRace-v0", 1024),
    ),
    Timing(
        "fast-ppo with those",
        "the same with none",
        0.9,
        lambda: _training(**_three_functions()),
        _training,
    ),
    Timing(
        "evaluate a user's copy of sensible",
        "the built-in one",
        0.8,
        lambda: _evaluation(1, users_functions()["driver"]),
        lambda: _evaluation(1),
    ),
    *(_vector_timing(each, 1024, each, 0.25) for each in (PLAIN_CIRCUIT_ENV, CIRCUIT_ENV)),
    *(
        Timing(
            f"evaluate, a car's step among eight{where}",
            "the same in a duel",
            0.5,
            functools.partial(_crowd, driver, 8, **options),
            functools.partial(_crowd, driver, 2, **options),
        )
        for where, driver, options in (
            ("", "builtin:sensible", dict[str, Any]()),
            (", on bean", "builtin:follower", {"circuit": "builtin:bean"}),
        )
    ),
)


def large_circuit_timing(circuit: CircuitLike | None = None) -> Timing:
    """A step on a large circuit is to cost at most twice one on a small. The default is as long as
    Monza: a generated circuit's centre line, stretched."""
    if circuit is None:
        rows = generate_circuit(0).rows
        stretch = _MONZA / (generate_circuit(0).length * METRES_A_PIXEL)
        circuit = Circuit(rows * [stretch, stretch, 1, 1], "a 5.8 km circuit")
    large = load_circuit(circuit)
    return Timing(
        f"vector, 1024 envs, on {large.name}",
        "the same on bean",
        0.5,
        lambda: _vector(PLAIN_CIRCUIT_ENV, 1024, circuit=large),
        lambda: _vector(PLAIN_CIRCUIT_ENV, 1024, circuit="bean"),
    )


@dataclass(frozen=True)
class Speed:
    ours: str
    yardstick: str
    steps_per_second: float
    yardstick_steps_per_second: float
    ratio: float
    target: float


def measure(timing: Timing, seconds: float) -> Speed:
    """Medians of stretches taken in turn, so that a busy moment slows both sides alike."""
    workloads = timing.make_ours(), timing.make_baseline()
    for workload in workloads:
        workload()  # compiles
    rates: tuple[list[float], list[float]] = [], []
    deadline = time.perf_counter() + seconds
    while not rates[0] or time.perf_counter() < deadline:
        for workload, measured in zip(workloads, rates, strict=True):
            began = time.perf_counter()
            measured.append(workload() / (time.perf_counter() - began))
    ours, theirs = map(statistics.median, rates)
    return Speed(timing.ours, timing.yardstick, ours, theirs, ours / theirs, timing.target)
