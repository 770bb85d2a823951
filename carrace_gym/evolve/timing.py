"""Timing the thesis's evolution run."""

import tempfile
import time

from carrace_gym.evolve.evolution import run_evolution


def thesis_run_seconds() -> float:
    """The whole default run: 200 generations of 100 networks at 10 races each, and its extras."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        run_evolution(folder, {})
        return time.perf_counter() - began
