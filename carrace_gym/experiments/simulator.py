"""Our own measurements of the envs: how fast they run, and how far agents get on circuits."""

from typing import Any

from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.comparison import cross_scores
from carrace_gym.evaluation.scores import first_race
from carrace_gym.experiments.benchmarks.suite import benchmark
from carrace_gym.experiments.experiment import OURS, Experiment, Plots
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table, cost_table, shown, speed_table
from carrace_gym.sim.circuits.designs import DESIGNS
from carrace_gym.sim.circuits.ground import Circuits


class CircuitsExperiment(Experiment):
    """The bundled drivers' progress, alone, on the bundled circuits and unseen generated ones."""

    name, paper = "circuits", OURS

    def measure(self, runner: Runner) -> Any:
        drivers = Circuits.league[:-1]
        scores = cross_scores(drivers, DESIGNS, **runner.races(200))
        for name, row in scores.items():
            row.append(runner.evaluate(name, circuit="generated-1000..1199").score)
        return {name: list(map(vars, row)) for name, row in scores.items()}

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [[name, *map(shown, row)] for name, row in result.items()]
        return {"circuits": Table("", ["Driver", *DESIGNS, "generated"], rows)}

    def plots(self, result: Any) -> Plots:
        race: dict[str, Any] = {
            "opponent": load_agent("follower"),
            "circuit": "horseshoe",
            "seed": SEED,
        }
        drivers = ("careful", "fast", "ramming", "circuit-ppo")
        return {
            "traces": plots.trace_plot(
                {name: first_race(load_agent(name), **race) for name in drivers}
            )
        }


class SpeedExperiment(Experiment):
    """What `carrace bench` measures. Run it on an idle machine."""

    name, paper = "speed", OURS

    def measure(self, runner: Runner) -> Any:
        return benchmark(runner.size(6, 0.5), runner.quick)

    def tables(self, result: Any) -> dict[str, Table]:
        speeds = speed_table(result["speeds"]).columns((0, 1, 2, 4))
        return {"speed": speeds, "startup-and-memory": cost_table(result["costs"])}
