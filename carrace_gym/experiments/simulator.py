"""How far, and how cleanly, the bundled agents drive on circuits."""

from typing import Any

import numpy as np

from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.comparison import cross_scores
from carrace_gym.evaluation.scores import first_race
from carrace_gym.experiments.driving import driving
from carrace_gym.experiments.experiment import Experiment, Plots, Result, grid
from carrace_gym.experiments.runner import SEED, UNSEEN, Runner
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table, shown
from carrace_gym.sim.circuits.designs import DESIGNS
from carrace_gym.sim.circuits.ground import Circuits
from carrace_gym.sim.circuits.loading import CircuitsLike
from carrace_gym.validation.settings import SettingsTable

CLEAN_LAP_DRIVERS = ("racer", "follower", "circuit-ppo")
_BOX = [[0, 0, 6, 6], [120, 0, 6, 6], [120, 80, 5, 7], [0, 80, 6, 6]]  # the docs' example


class CircuitsExperiment(Experiment):
    """The bundled drivers' scores, alone, on the bundled circuits and unseen generated ones."""

    def measure(self, runner: Runner) -> Result:
        drivers = Circuits.league[:-1]
        scores = cross_scores(drivers, DESIGNS, **runner.races(200))
        for name, row in scores.items():
            row.append(runner.evaluate(name, circuit=UNSEEN).score)
        return {name: list(map(vars, row)) for name, row in scores.items()}

    def tables(self, result: Result) -> dict[str, Table]:
        return {self.name: grid(["Driver", *DESIGNS, "generated"], result, shown)}

    def plots(self, result: Result) -> Plots:
        race: dict[str, Any] = {
            "opponent": load_agent("follower-v0"),
            "circuit": "horseshoe",
            "seed": SEED,
            "wall_penalty": 0,  # as these drivers were made
        }
        drivers = ("careful", "fast", "ramming")
        return {
            "traces": plots.trace_plot(
                {name: first_race(load_agent(name), **race) for name in drivers}
            )
        }


class CleanLapsExperiment(Experiment):
    """How far, and how cleanly, `racer` drives: alone, among obstacles and in a crowd."""

    edition = 2

    def measure(self, runner: Runner) -> Result:
        settings: dict[str, SettingsTable] = {
            "generated, alone": {"circuit": UNSEEN},
            "street, alone": {"circuit": "street-1000..1199"},
            "serpent, alone": {"circuit": "serpent"},
            "the example file, alone": {"circuit": _BOX},
            "generated, six obstacles": {"circuit": UNSEEN, "obstacles": 6},
            "generated, scattered starts": {"circuit": UNSEEN, "scattered_starts": True},
            "generated, eight cars": {"circuit": UNSEEN, "num_cars": 8},
            "serpent, eight cars": {"circuit": "serpent", "num_cars": 8},
        }
        clean = {
            label: {
                name: driving(
                    name,
                    name if "num_cars" in race else None,
                    seat="random",
                    **race,
                    **runner.races(1000),
                )
                for name in CLEAN_LAP_DRIVERS
            }
            for label, race in settings.items()
        }
        return {"driving": clean, "overtaking": self._overtaking(runner)}

    def _overtaking(self, runner: Runner) -> list[tuple[str, str, float]]:
        """From behind a slower car: the share of races that `racer` ends in front."""
        grounds: dict[str, CircuitsLike] = {"generated": UNSEEN, "bundled": list(DESIGNS)}
        return [
            (
                label,
                other,
                float(np.mean(runner.evaluate("racer", other, seat=1, circuit=circuit).place == 1)),
            )
            for label, circuit in grounds.items()
            for other in ("follower:pace=0.6", "follower")
        ]

    def tables(self, result: Result) -> dict[str, Table]:
        rows = [
            [f"{ground}, behind {other}", f"{share:.0%}"]
            for ground, other, share in result["overtaking"]
        ]
        return {
            self.name: driving_table(result["driving"]),
            "overtaking": Table("", ["Race", "racer ends in front"], rows),
        }


def driving_table(result: Result) -> Table:
    """From what `driving` gives, by race and then by driver."""
    specs = {"progress": ".1f", "contacts": ".2f", "stuck": ".1%"}
    rows = {
        label: [format(each[name], spec) for name, spec in specs.items() for each in found.values()]
        for label, found in result.items()
    }
    header = ["Race"]
    first, *others = CLEAN_LAP_DRIVERS
    for measure in ("Progress", "Contacts a km", "Stuck"):
        header += [f"{measure}: {first}", *others]
    return grid(header, rows)
