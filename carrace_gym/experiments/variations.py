"""Our own experiments on the race's options: finer control, and other physics."""

from typing import Any

import numpy as np

from carrace_gym.experiments.experiment import OURS, Experiment
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.stats.estimates import estimate


class ControlsExperiment(Experiment):
    """What continuous controls are worth to `fast-ppo`, beside the nine keys."""

    name, paper = "controls", OURS

    def measure(self, runner: Runner) -> Any:
        runs = runner.runs(read_variants("controls"), seeds=5)
        return {label: runner.headline_scores(folders) for label, folders in runs.items()}

    def tables(self, result: Any) -> dict[str, Table]:
        keys, sticks = (np.array(result[name]) for name in ("discrete", "continuous"))
        sides = {"Nine keys": keys, "Two sticks": sticks, "The sticks' lead": sticks - keys}
        rows = [
            [label, *(str(estimate(each)) for each in seeds.T)] for label, seeds in sides.items()
        ]
        return {"controls": Table("", ["Controls", "Alone", "CompetitionScore"], rows)}


# The first is the usual car, the second is drawn as in randomised training, and the rest lie
# outside its ranges.
_RANGES = read_variants("physics")["learned, randomised"]["physics"]
_CARS = {
    "usual": None,
    "in the ranges": _RANGES,
    "heavy": {"mass": 20},
    "light": {"mass": 5},
    "on ice": {"grip": 0.5},
    "wide turns": {"turning_radius": 50},
    "weak brakes": {"brakes": 0.7},
}


class PhysicsExperiment(Experiment):
    """How evolved and learned agents do in cars that they never drove, by how they trained."""

    name, paper = "physics", OURS

    def measure(self, runner: Runner) -> Any:
        return {
            label: {
                car: [runner.evaluate(folder, physics=physics).score.mean for folder in folders]
                for car, physics in _CARS.items()
            }
            for label, folders in runner.runs(read_variants("physics"), seeds=5).items()
        }

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [car, *(str(estimate(own[car], least=0)) for own in result.values())] for car in _CARS
        ]
        return {"physics": Table("", ["Car", *result], rows)}
