"""Our own measurements of the envs: how fast they run, and how far agents get on circuits."""

from typing import TYPE_CHECKING, Any

from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.comparison import CIRCUIT_LEAGUE, cross_scores
from carrace_gym.arena.tables import Table, cost_table, shown, speed_table
from carrace_gym.arena.traces import trace
from carrace_gym.evolve.benchmark import benchmark
from carrace_gym.experiments.experiment import OURS, Experiment
from carrace_gym.experiments.lab import SEED, Lab
from carrace_gym.sim.circuits.designs import DESIGNS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Circuits(Experiment):
    """The bundled drivers' progress, alone, on the bundled circuits and unseen generated ones."""

    name, paper = "circuits", OURS

    def measure(self, lab: Lab) -> Any:
        drivers = CIRCUIT_LEAGUE[:-1]
        scores = cross_scores(drivers, DESIGNS, **lab.races(200))
        for name, row in scores.items():
            row.append(lab.evaluate(name, circuit="generated-1000..1199").score)
        return {name: list(map(vars, row)) for name, row in scores.items()}

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [[name, *map(shown, row)] for name, row in result.items()]
        return {"circuits": Table("", ["Driver", *DESIGNS, "generated"], rows)}

    def figures(self, result: Any) -> dict[str, "Figure"]:
        from carrace_gym.arena.plots import trace_figure

        race: dict[str, Any] = {
            "opponent": load_agent("follower"),
            "circuit": "horseshoe",
            "seed": SEED,
        }
        drivers = ("careful", "fast", "ramming", "circuit-ppo")
        return {"traces": trace_figure({name: trace(load_agent(name), **race) for name in drivers})}


class Speed(Experiment):
    """What `carrace bench` measures. Run it on an idle machine."""

    name, paper = "speed", OURS

    def measure(self, lab: Lab) -> Any:
        return benchmark(lab.size(6, 0.5), lab.quick)

    def tables(self, result: Any) -> dict[str, Table]:
        speeds = speed_table(result["speeds"]).columns((0, 1, 2, 4))
        return {"speed": speeds, "footprint": cost_table(result["costs"])}
