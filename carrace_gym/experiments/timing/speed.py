"""Measuring speed through the public API, beside Gymnasium's CartPole."""

import functools
import importlib.util
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import carrace_gym
from carrace_gym.agents.compiling import compiled
from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.experiments.timing.learner import timed_run
from carrace_gym.runtime.plugins import run_script
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL, Circuit
from carrace_gym.sim.circuits.designs import generate_circuit
from carrace_gym.sim.circuits.loading import CircuitLike, load_circuit
from carrace_gym.sim.presets import CIRCUIT_ENV, CONTINUOUS_ENV, PLAIN_CIRCUIT_ENV
from carrace_gym.sim.rules import RACE_STEPS

Workload = Callable[[], int]  # does a short stretch of work, and says how many env steps that was

_STRETCH = 2 * (RACE_STEPS + 1)  # steps: whole races, with their resets
_EVALUATED_RACES, _RENDERED_STEPS = 8192, 200
_MONZA = 5793.0  # metres


def _actions(space: Any, shape: tuple[int, ...]) -> Any:
    random = np.random.default_rng(0)
    if space.shape:
        return random.uniform(-1, 1, shape + space.shape).astype(np.float32)
    return random.integers(space.n, size=shape)


def _single(env_id: str) -> Workload:
    env = gym.make(env_id)
    env.reset(seed=0)
    drawn = _actions(env.action_space, (_STRETCH,))
    actions = drawn.tolist() if drawn.ndim == 1 else list(drawn)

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


def _drawn(env_id: str, render_mode: str | None = "rgb_array", **arguments: Any) -> Workload:
    """A shorter stretch, for an env that draws."""
    env = gym.make(env_id, render_mode=render_mode, **arguments)
    env.reset(seed=0)
    actions = _actions(env.action_space, (_RENDERED_STEPS,)).tolist()

    def workload() -> int:
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()
            if render_mode:
                env.render()
        return len(actions)

    return workload


def _pettingzoo(cars: int) -> Workload:
    env = carrace_gym.parallel_env(num_cars=cars)
    drawn = _actions(env.action_space("car_0"), (RACE_STEPS, cars)).tolist()
    actions = [dict(zip(env.possible_agents, row, strict=True)) for row in drawn]

    def workload() -> int:
        env.reset(seed=0)
        for each in actions:
            env.step(each)
        return len(actions)

    return workload


def _evolution() -> Workload:
    network = {"family": "mlp", "family_settings": {"hidden": [16]}, "optimiser": "es", "races": 4}
    quiet = {"opponents": ["solo"], "curve_points": 1, "curve_races": 1, "selection_races": 1}

    def workload() -> int:
        with tempfile.TemporaryDirectory() as folder:
            agent = run_evolution(folder, network | quiet | {"generations": 40}, threads=1)
        return int(agent.made["steps"])

    return workload


def _evaluation(threads: int, agent: AgentLike = "builtin:sensible") -> Workload:
    return lambda: len(evaluate(agent, races=_EVALUATED_RACES, threads=threads).scores) * RACE_STEPS


def _training(**functions: Any) -> Workload:
    """The symmetric view has no place for added entries, so neither side takes it."""
    return lambda: timed_run({"steps": 400_000, "symmetric": False, **functions}, 1)[1]


def users_functions() -> dict[str, Any]:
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


def _vector_timing(env_id: str, count: int, what: str, target: float, **options: Any) -> Timing:
    return Timing(
        f"vector, {count} envs, {what}",
        f"CartPole vector, {count}",
        target,
        functools.partial(_vector, env_id, count, threads=1, **options),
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
    _vector_timing("CarRace-v0", 1024, "solo", 3.3),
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
    _vector_timing(PLAIN_CIRCUIT_ENV, 1024, PLAIN_CIRCUIT_ENV, 0.67),
    _vector_timing(CIRCUIT_ENV, 1024, CIRCUIT_ENV, 0.25),
    _vector_timing(
        PLAIN_CIRCUIT_ENV,
        1024,
        "eight cars on bean",
        0.067,
        num_cars=8,
        opponent="builtin:follower",
    ),
    Timing(
        "vector, 1024 envs, with noise",
        "the same with none",
        0.8,
        lambda: _vector("CarRaceNoisy-v0", 1024),
        lambda: _vector("CarRace-v0", 1024),
    ),
    *(
        Timing(
            f"gym.make, {env_id}",
            "gym.make, solo",
            target,
            functools.partial(_single, env_id),
            lambda: _single("CarRace-v0"),
        )
        for env_id, target in ((CONTINUOUS_ENV, 0.9), (PLAIN_CIRCUIT_ENV, 0.8), (CIRCUIT_ENV, 0.8))
    ),
    *(
        Timing(
            f"PettingZoo, {cars} cars",
            "CartPole gym.make",
            target,
            functools.partial(_pettingzoo, cars),
            lambda: _single("CartPole-v1"),
        )
        for cars, target in ((2, 1.0), (8, 0.35))
    ),
    *(
        _vector_timing(env_id, count, f"{size} by {size} pixels{where}", target, pixels=size)
        for env_id, where, share in (("CarRace-v0", "", 1), (CIRCUIT_ENV, " on bean", 0.5))
        for count, size, target in ((64, 64, 0.18 * share), (8, 256, 0.08 * share))
    ),
    *(
        Timing(
            f"step and render{where}",
            "the same in CartPole",
            2,
            functools.partial(_drawn, "CarRace-v0", circuit=circuit),
            lambda: _drawn("CartPole-v1"),
        )
        for where, circuit in (("", None), (", on bean", "builtin:bean"))
    ),
    Timing(
        "evolving a network of 16 neurons",
        "evaluate sensible",
        0.35,
        _evolution,
        lambda: _evaluation(1),
    ),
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


def peer_timings() -> list[Timing]:
    """Beside those other envs with pixels that are installed, each at its own size."""
    peers: dict[str, tuple[str, int, dict[str, Any]]] = {
        "Box2D": ("CarRacing-v3", 96, {"continuous": False}),
        "ale_py": ("ale_py:ALE/Pong-v5", 184, {}),  # as many pixels as its 210 by 160
    }
    return [
        Timing(
            f"gym.make, {size} by {size} pixels on bean",
            env_id.rpartition(":")[2],
            2,
            functools.partial(_drawn, CIRCUIT_ENV, None, pixels=size),
            functools.partial(_drawn, env_id, None, **arguments),
        )
        for module, (env_id, size, arguments) in peers.items()
        if importlib.util.find_spec(module)
    ]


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
