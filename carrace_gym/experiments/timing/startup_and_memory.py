"""Measuring start-up time and memory."""

import gc
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import gymnasium as gym
import numpy as np

from carrace_gym.experiments.timing.workloads import three_functions, users_function
from carrace_gym.sim.presets import DEFAULT_ENV, PLAIN_CIRCUIT_ENV
from carrace_gym.sim.rules import RACE_STEPS

_FIRST_STEP = """
import json, sys, time
began = time.perf_counter()
import gymnasium, carrace_gym
for options in json.loads(sys.argv[2]):
    env = gymnasium.make(sys.argv[1], **options)
    env.reset(seed=0)
    env.step(7)
    seconds, began = time.perf_counter() - began, time.perf_counter()
print(seconds)
"""
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "noise": (DEFAULT_ENV, {"noise": {"angle_std": 0.3}}),
    "nearest_cars=1": (DEFAULT_ENV, {"nearest_cars": 1}),
    "rangefinders=7": (PLAIN_CIRCUIT_ENV, {"rangefinders": 7}),
}


def _first_step_seconds(cache: str, env_id: str = DEFAULT_ENV, **then: Any) -> float:
    """In a new process. With options, it is the further time for a second env that has them."""
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-c", _FIRST_STEP, env_id, json.dumps([{}, then][: 1 + bool(then)])]
    return float(subprocess.check_output(command, env=environment, stderr=subprocess.PIPE))


def memory_an_env(envs: int = 1024, races: int = 20) -> tuple[float, float]:
    """Bytes that a vector duel holds for each env: after one race, and after `races` more."""
    actions = np.full(envs, 7)

    def race(vector: gym.vector.VectorEnv[object, object, object], count: int) -> float:
        for _ in range(count * (RACE_STEPS + 1)):
            vector.step(actions)
        gc.collect()
        return tracemalloc.get_traced_memory()[0] / envs

    compiler = gym.make_vec("CarRaceDuel-v0", envs)
    compiler.reset(seed=0)
    race(compiler, 1)
    tracemalloc.start()
    try:
        vector = gym.make_vec("CarRaceDuel-v0", envs)
        vector.reset(seed=0)
        return race(vector, 1), race(vector, races)
    finally:
        tracemalloc.stop()


def _longest_compiling() -> float:
    """Of a user's reward, entries, ending and driver, once the simulator has been compiled."""
    functions = {**three_functions(), "opponent": users_function("sensible")}
    seconds = []
    for role, function in [("opponent", "sensible"), *functions.items()]:
        began = time.perf_counter()
        option: dict[str, Any] = {role: function}
        env = gym.make(DEFAULT_ENV, **option)
        env.reset(seed=0)
        env.step(7)
        seconds.append(time.perf_counter() - began)
    return max(seconds[1:])


def _longest_compiling_anew() -> float:
    """In a new process, since this one has the code for those functions already."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_longest_compiling).result()


def startup_and_memory() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        cold = _first_step_seconds(cache)
        circuit = _first_step_seconds(cache, PLAIN_CIRCUIT_ENV)
        warm = statistics.median(_first_step_seconds(cache) for _ in range(3))
        further = {
            f"a further env with {name}, cold cache (s)": _first_step_seconds(cache, env_id, **own)
            for name, (env_id, own) in _OPTIONS.items()
        }
    early, late = memory_an_env()
    return {
        "import to first step, cold cache (s)": cold,
        "the same for a circuit (s)": circuit,
        **further,
        "import to first step, warm cache (s)": warm,
        "compiling a user's function, the slowest of four (s)": _longest_compiling_anew(),
        "memory an env, after 1 race (bytes)": early,
        "memory an env, after 21 races (bytes)": late,
    }
