"""Timing two workloads side by side."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from carrace_gym.experiments.timing.workloads import Workload


@dataclass(frozen=True)
class Timing:
    ours: str
    yardstick: str
    target: float  # the least ratio that the project aims for
    make_ours: Callable[[], Workload]
    make_baseline: Callable[[], Workload]


@dataclass(frozen=True)
class Speed:
    ours: str
    yardstick: str
    steps_per_second: float
    yardstick_steps_per_second: float
    ratio: float
    target: float


def measure(
    timing: Timing, seconds: float, clock: Callable[[], float] = time.perf_counter
) -> Speed:
    """Medians of stretches taken in turn, so that a busy moment slows both sides alike."""
    workloads = timing.make_ours(), timing.make_baseline()
    for workload in workloads:
        workload()  # compiles
    rates: tuple[list[float], list[float]] = [], []
    deadline = clock() + seconds
    while not rates[0] or clock() < deadline:
        for workload, measured in zip(workloads, rates, strict=True):
            began = clock()
            measured.append(workload() / (clock() - began))
    ours, theirs = map(statistics.median, rates)
    return Speed(timing.ours, timing.yardstick, ours, theirs, ours / theirs, timing.target)
