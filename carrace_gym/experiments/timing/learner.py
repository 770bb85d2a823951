"""Measuring `fast-ppo`: its speed beside Stable-Baselines3's, and beside the processor's."""

import contextlib
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from carrace_gym.agents.controller import Controller
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.settings import FAST_PPO, NetworkTraining, training_from
from carrace_gym.learn.training import run_training

_MATRIX_SIDE = 1024


def timed_run(settings: Mapping[str, Any], threads: int) -> tuple[Controller, int, float]:
    """The agent, its env steps and its seconds, without those of measuring its curve."""
    with tempfile.TemporaryDirectory() as folder:
        unmeasured = {"curve_points": 1, "curve_races": 1}
        agent = run_training(folder, {**settings, **unmeasured}, threads=threads)
        end = Run(folder).history()[-1]
    return agent, int(end["steps"]), end["seconds"]


@contextlib.contextmanager
def _busy_cores(count: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            spinning = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.enter_context(spinning)
            stack.callback(spinning.kill)
        yield


def steps_a_second(seconds: float, seed: int) -> dict[str, float]:
    """With each algorithm's defaults, which have the same widths, batch and epochs."""
    rates = {}
    for name, algorithm, threads, busy in (
        ("ppo", "ppo", 1, 0),
        ("one thread", FAST_PPO, 1, 0),
        ("two threads", FAST_PPO, 2, 0),
        ("busy", FAST_PPO, 2, 2),
    ):
        with _busy_cores(busy):
            settings = {"algorithm": algorithm, "seconds": seconds, "seed": seed}
            _, steps, spent = timed_run(settings, threads)
        rates[name] = steps / spent
    return rates


def operations_a_step() -> int:
    """Of the matrix products behind one env step of the default `fast-ppo`."""
    training = cast(NetworkTraining, training_from({"algorithm": FAST_PPO}))
    (inputs, _), *_, (_, actions) = training.family.layers
    widths = itertools.pairwise((inputs, *training.hidden, actions + 1))
    first, *others = (2 * fan_in * fan_out for fan_in, fan_out in widths)
    forward = first + sum(others)
    # Going backward, each layer has a product for its weights, and all but the first for errors.
    return forward + int(training.model["n_epochs"]) * (3 * forward - first)


def matrix_operations_a_second() -> float:
    """The best that BLAS does on one core, with large float32 matrices."""
    matrix, times = np.ones((_MATRIX_SIDE, _MATRIX_SIDE), np.float32), []
    with threadpool_limits(1, "blas"):
        for _ in range(5):
            began = time.perf_counter()
            matrix @ matrix
            times.append(time.perf_counter() - began)
    return 2 * _MATRIX_SIDE**3 / min(times)
