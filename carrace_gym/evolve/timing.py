"""Timing two of the thesis's evolution runs, whole, on all cores."""

import tempfile
import time
from typing import Any

from carrace_gym.evolve.evolution import run_evolution

_THESIS_RUNS: dict[str, dict[str, Any]] = {
    "evolving neural over 200,000 races, all cores (s)": {},
    "evolving a tanh front over 80,000 races, all cores (s)": {
        "family": "tanh",
        "optimiser": "pareto",
        "objectives": ["score", "histo1"],
        "opponents": ["solo"],
        "track": "track-1",
        "races": 10,
    },
}


def thesis_run_seconds() -> dict[str, float]:
    """Sections 4.2.1 and 6.6.1, with their learning curves and final races."""
    durations = {}
    for name, settings in _THESIS_RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            run_evolution(folder, settings)
            durations[name] = time.perf_counter() - began
    return durations
