"""Our own experiments on learning: beside evolution, and against adaptive opponents."""

import dataclasses
import itertools
from typing import TYPE_CHECKING, Any

from carrace_gym.evaluation.comparison import compare
from carrace_gym.experiments.experiment import OURS, Experiment
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports.curves import Curve, learning_curves
from carrace_gym.reports.tables import Table
from carrace_gym.stats.estimates import Estimate, estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METHODS: dict[str, dict[str, Any]] = {
    **{name: {"algorithm": name, "steps": 4_000_000} for name in ("ppo", "dqn", "a2c")},
    # The network that the three learners train.
    "mlp-cma": {
        "family": "mlp",
        "optimiser": "cma",
        "optimiser_settings": {"step": 0.3},
        "generations": 400,
        "races": 1,
    },
    "neural-plus": {"family": "neural", "races": 3},
    "behavior-genetic": {"family": "behavior", "optimiser": "genetic", "races": 8},
    "tactical-cma": {
        "family": "tactical",
        "optimiser": "cma",
        "optimiser_settings": {"step": 0.5},
        "generations": 300,
        "races": 4,
    },
}


class Curves(Experiment):
    """Learning curves of four kinds of evolution and three of reinforcement learning."""

    name, paper, extras = "curves", OURS, ("learn", "evolve")

    def measure(self, runner: Runner) -> Any:
        opponents = {"opponents": ["solo", "sensible", "combined"]}
        runs = runner.runs({name: own | opponents for name, own in _METHODS.items()}, seeds=3)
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

    def plots(self, result: Any) -> dict[str, "Figure"]:
        from carrace_gym.reports.comparison_plots import curve_plot

        return {"curves": curve_plot([Curve(**curve) for curve in result], "competition")}


class Curriculum(Experiment):
    """What PPO gains from training against adaptive opponents."""

    name, paper, extras = "curriculum", OURS, ("learn",)

    def measure(self, runner: Runner) -> Any:
        shared = {"steps": 2_500_000, "symmetric": True, "curve_points": 5}
        variants = {
            f"{opponent}, {reward}": shared | {"opponents": [opponent], "reward": reward}
            for reward in ("shaped", "score")
            for opponent in ("sensible", "champion", "adc", "rival")
        }
        return {
            label: sorted(
                each.competition_score.mean for each in compare(folders, **runner.races())
            )
            for label, folders in runner.runs(variants, seeds=3).items()
        }

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [label, str(estimate(scores)), ", ".join(f"{score:.1f}" for score in scores)]
            for label, scores in result.items()
        ]
        return {
            "curriculum": Table("", ["Opponent, reward", "CompetitionScore", "The seeds"], rows)
        }
