"""The envs' speeds and costs, and two of the thesis's runs on all cores."""

import tempfile
import time

from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.experiments.experiment import Experiment, Result
from carrace_gym.experiments.runner import Runner
from carrace_gym.experiments.timing.ratios import measure
from carrace_gym.experiments.timing.speed import TIMINGS, large_circuit_timing, peer_timings
from carrace_gym.experiments.timing.startup_and_memory import startup_and_memory
from carrace_gym.experiments.timing.tables import cost_table, speed_table
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_recipe

# Sections 4.2.1 and 6.6.1.
_THESIS_RUNS = {
    "evolving neural over 200,000 races, all cores (s)": "builtin:thesis-neural",
    "evolving a tanh front over 80,000 races, all cores (s)": "builtin:thesis-front",
}


def _run_seconds(recipe: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        run_evolution(folder, read_recipe(recipe))
        return time.perf_counter() - began


class SpeedExperiment(Experiment):
    """Steps a second, start-up times and memory. Run it on an idle machine."""

    extras = ("pettingzoo",)
    edition = 3

    def measure(self, runner: Runner) -> Result:
        timings = (*TIMINGS, *peer_timings(), large_circuit_timing())
        speeds = [vars(measure(each, runner.size(3, 0))) for each in timings]
        if runner.quick:
            return {"speeds": speeds, "costs": {}}
        runs = {name: _run_seconds(recipe) for name, recipe in _THESIS_RUNS.items()}
        return {"speeds": speeds, "costs": startup_and_memory() | runs}

    def tables(self, result: Result) -> dict[str, Table]:
        speeds = speed_table(result["speeds"]).columns((0, 1, 2, 4, 5))
        return {"speed": speeds, "startup-and-memory": cost_table(result["costs"])}
