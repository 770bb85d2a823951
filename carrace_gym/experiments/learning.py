"""Our own experiments on learning: its speed, and against adaptive opponents."""

import numpy as np

from carrace_gym.evaluation.comparison import compare
from carrace_gym.experiments.experiment import Experiment, Result, grid, over_seeds
from carrace_gym.experiments.runner import Runner
from carrace_gym.experiments.timing.learner import (
    matrix_operations_a_second,
    operations_a_step,
    steps_a_second,
    timed_run,
)
from carrace_gym.learn.settings import FAST_PPO, TUNED
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_recipe, read_variants

_DEFAULT_RUN = {"algorithm": FAST_PPO, "steps": TUNED[FAST_PPO]["steps"]}


class LearnerExperiment(Experiment):
    """`fast-ppo`'s speed, and its scores after 5 and 60 seconds. Run it on an idle machine."""

    extras = ("learn",)

    def measure(self, runner: Runner) -> Result:
        seeds = []
        for seed in range(runner.size(5, 1)):
            sprint = read_recipe("builtin:sprint") | {"seed": seed, "seconds": runner.size(5, 0.2)}
            usual = _DEFAULT_RUN | {"seed": seed, "seconds": runner.size(60, 0.2)}
            sprinter, _, _ = timed_run(sprint, 1)
            agent, _, seconds = timed_run(usual, 1)
            (standing,) = compare([agent], **runner.races())
            seeds.append(
                steps_a_second(runner.size(4, 0.2), seed)
                | {
                    "sprint": runner.evaluate(sprinter).score.mean,
                    "seconds": seconds,
                    "competition": standing.competition_score.mean,
                }
            )
            runner.tell(f"seed {seed}: done")
        peak = matrix_operations_a_second()
        return {"seeds": seeds, "operations a step": operations_a_step(), "matrix speed": peak}

    def tables(self, result: Result) -> dict[str, Table]:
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


class CurriculumExperiment(Experiment):
    """What PPO gains from training against adaptive opponents."""

    extras = ("learn",)
    edition = 2

    def measure(self, runner: Runner) -> Result:
        return {
            label: sorted(
                each.competition_score.mean for each in compare(folders, **runner.races())
            )
            for label, folders in runner.runs(read_variants("curriculum"), seeds=3).items()
        }

    def tables(self, result: Result) -> dict[str, Table]:
        rows = {label: over_seeds(scores, least=0) for label, scores in result.items()}
        return {self.name: grid(["Opponent, reward", "CompetitionScore", "The seeds"], rows)}
