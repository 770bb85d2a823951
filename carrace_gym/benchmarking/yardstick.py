"""How fast this machine is, so that a second means the same on each."""

import functools
import math
import time
from collections.abc import Callable

import numpy as np

from carrace_gym.evaluation.scores import evaluate

REFERENCE = 0.00667  # the yardstick's seconds on the machine that made the stored baselines
_REPEATS = 7


def _interpreter() -> None:
    table: dict[int, float] = {}
    for number in range(60_000):
        table[number % 97] = table.get(number % 89, 0.0) * 0.5 + number


def _arrays() -> None:
    values, weights = np.ones((256, 64), np.float32), np.full((64, 64), 0.01, np.float32)
    for _ in range(120):
        values = np.maximum(values @ weights, 0) + 0.1


def _simulator() -> None:
    evaluate("builtin:sensible", races=256, threads=1)


def _least_seconds(work: Callable[[], None]) -> float:
    times = []
    for _ in range(_REPEATS):
        began = time.process_time()
        # Windows counts CPU time in ticks of 16 ms.
        for count in range(1, 1000):  # noqa: B007
            work()
            if time.process_time() - began > 0.03:
                break
        times.append((time.process_time() - began) / count)
    return min(times)


@functools.cache
def yardstick() -> float:
    """The geometric mean of the CPU seconds of the three kinds of work that methods do."""
    return float(math.prod(map(_least_seconds, (_interpreter, _arrays, _simulator))) ** (1 / 3))
