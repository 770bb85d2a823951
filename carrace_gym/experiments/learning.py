"""Our own experiments on learning: its speed, beside evolution, and against adaptive opponents."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from carrace_gym.evaluation.comparison import compare
from carrace_gym.experiments.benchmarks.learner import (
    matrix_operations_a_second,
    operations_a_step,
    steps_a_second,
    timed_run,
)
from carrace_gym.experiments.experiment import OURS, Experiment, Plots
from carrace_gym.experiments.runner import Runner
from carrace_gym.learn.settings import FAST_PPO, TUNED
from carrace_gym.reports import plots
from carrace_gym.reports.curves import Curve, learning_curves
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_recipe, read_variants
from carrace_gym.stats.estimates import Estimate, estimate

_DEFAULT_RUN = {"algorithm": FAST_PPO, "steps": TUNED[FAST_PPO]["steps"]}


class CurvesExperiment(Experiment):
    """Evolved against learned: one task and one network, with the designed families beside them."""

    name, paper, extras = "curves", OURS, ("learn", "evolve")

    def measure(self, runner: Runner) -> Any:
        runs = runner.runs(read_variants("curves"), seeds=10)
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


class LearnerExperiment(Experiment):
    """`fast-ppo`'s speed, and its scores after 5 and 60 seconds. Run it on an idle machine."""

    name, paper, extras = "learner", OURS, ("learn",)

    def measure(self, runner: Runner) -> Any:
        seeds = []
        for seed in range(runner.size(5, 1)):
            sprint, usual = (
                {**settings, "seed": seed, "seconds": runner.size(seconds, 0.2)}
                for settings, seconds in ((read_recipe("builtin:sprint"), 5), (_DEFAULT_RUN, 60))
            )
            sprinter, (agent, _, seconds) = timed_run(sprint, 1)[0], timed_run(usual, 1)
            (standing,) = compare([agent], **runner.races())
            seeds.append(
                steps_a_second(runner.size(4, 0.2), seed)
                | {"sprint": runner.evaluate(sprinter).score.mean, "seconds": seconds}
                | {"competition": standing.competition_score.mean}
            )
            runner.tell(f"seed {seed}: done")
        peak = matrix_operations_a_second()
        return {"seeds": seeds, "operations a step": operations_a_step(), "matrix speed": peak}

    def tables(self, result: Any) -> dict[str, Table]:
        of = {
            name: np.array([each[name] for each in result["seeds"]]) for name in result["seeds"][0]
        }
        one, peak = of["one thread"], result["matrix speed"]
        measures = {
            "Thousand steps a second": (one / 1000, 0),
            "Times those of `carrace train ppo`": (one / of["ppo"], 1),
            "Two threads, times one": (of["two threads"] / one, 2),
            "The same, beside two busy processes": (of["busy"] / one, 2),
            f"Per cent of the core's {peak / 1e9:.0f} GFLOPS": (
                100 * one * result["operations a step"] / peak,
                0,
            ),
            "Points alone, after the 5 seconds of `sprint`": (of["sprint"], 1),
            "CompetitionScore of the default run": (of["competition"], 1),
            "Seconds of the default run": (of["seconds"], 0),
        }
        rows = [
            [name, *(f"{value:.{digits}f}" for value in np.percentile(values, (50, 0, 100)))]
            for name, (values, digits) in measures.items()
        ]
        return {"learner": Table("", ["`fast-ppo`", "Median", "Least", "Most"], rows)}


class RecipesExperiment(Experiment):
    """What five seeds of a plain evolved network, and of two default runs, come to."""

    name, paper, extras = "recipes", OURS, ("learn",)
    edition = 2

    def measure(self, runner: Runner) -> Any:
        variants: dict[str, Any] = {
            "`evolved-1`, with 4000 generations": read_recipe("builtin:evolved-1")
            | {"generations": 4000},
            "`ppo`'s defaults, 2 million steps": {"algorithm": "ppo", "steps": 2_000_000},
            "`carrace evolve`": {"family": "tactical"},
        }
        runs = runner.runs(variants, seeds=5)
        return {label: runner.headline_scores(folders) for label, folders in runs.items()}

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [
                label,
                *(
                    f"{np.median(each):.1f} ({min(each):.1f} to {max(each):.1f})"
                    for each in np.transpose(seeds)
                ),
            ]
            for label, seeds in result.items()
        ]
        return {"recipes": Table("", ["Recipe", "Alone", "CompetitionScore"], rows)}


class CurriculumExperiment(Experiment):
    """What PPO gains from training against adaptive opponents."""

    name, paper, extras = "curriculum", OURS, ("learn",)
    edition = 2

    def measure(self, runner: Runner) -> Any:
        return {
            label: sorted(
                each.competition_score.mean for each in compare(folders, **runner.races())
            )
            for label, folders in runner.runs(read_variants("curriculum"), seeds=3).items()
        }

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [label, str(estimate(scores, least=0)), ", ".join(f"{score:.1f}" for score in scores)]
            for label, scores in result.items()
        ]
        return {
            "curriculum": Table("", ["Opponent, reward", "CompetitionScore", "The seeds"], rows)
        }
