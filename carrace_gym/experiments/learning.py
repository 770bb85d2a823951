"""Our own experiments on learning: beside evolution, and against adaptive opponents."""

import dataclasses
import itertools
from typing import Any

from carrace_gym.evaluation.comparison import compare
from carrace_gym.experiments.experiment import OURS, Experiment, Plots
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports import plots
from carrace_gym.reports.curves import Curve, learning_curves
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.stats.estimates import Estimate, estimate


class CurvesExperiment(Experiment):
    """Learning curves of four kinds of evolution and three of reinforcement learning."""

    name, paper, extras = "curves", OURS, ("learn", "evolve")

    def measure(self, runner: Runner) -> Any:
        runs = runner.runs(read_variants("curves"), seeds=3)
        return list(map(dataclasses.asdict, learning_curves(itertools.chain(*runs.values()))))

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [
                curve["label"],
                f"{curve['steps'][-1] / 1e6:,.0f}",
                f"{curve['seconds'][-1]:.0f}",
                str(Estimate(curve["mean"][-1], curve["margin"][-1], None, len(curve["seeds"]))),
            ]
            for curve in sorted(result, key=lambda curve: -curve["mean"][-1])
        ]
        header = ["Method", "M steps", "Seconds", "CompetitionScore at the end"]
        return {"curves": Table("", header, rows)}

    def plots(self, result: Any) -> Plots:
        return {"curves": plots.curve_plot([Curve(**curve) for curve in result], "competition")}


class CurriculumExperiment(Experiment):
    """What PPO gains from training against adaptive opponents."""

    name, paper, extras = "curriculum", OURS, ("learn",)

    def measure(self, runner: Runner) -> Any:

        return {
            label: sorted(
                each.competition_score.mean for each in compare(folders, **runner.races())
            )
            for label, folders in runner.runs(read_variants("curriculum"), seeds=3).items()
        }

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [label, str(estimate(scores)), ", ".join(f"{score:.1f}" for score in scores)]
            for label, scores in result.items()
        ]
        return {
            "curriculum": Table("", ["Opponent, reward", "CompetitionScore", "The seeds"], rows)
        }
