"""What a newcomer gets: Stable-Baselines3 with no settings, on an env with none either."""

import concurrent.futures
import multiprocessing
from typing import Any

import numpy as np

from carrace_gym.experiments.experiment import OURS, Experiment
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports.tables import Table
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.presets import CONTINUOUS_ENV, DEFAULT_ENV
from carrace_gym.stats.estimates import estimate

_STEPS = 150_000


class StockExperiment(Experiment):
    """Stock PPO, A2C and DQN after 150,000 steps, with no argument but the seed."""

    name, paper, extras = "stock", OURS, ("learn",)
    algorithms: tuple[str, ...] = ("PPO", "A2C", "DQN")
    env_id, seeds = DEFAULT_ENV, 5

    def measure(self, runner: Runner) -> Any:
        from carrace_gym.learn.stock import train_stock  # needs the learn extra

        # Stable-Baselines3 seeds the global generators, so each run has a process.
        context, workers = multiprocessing.get_context("spawn"), checked_threads(runner.threads)
        with concurrent.futures.ProcessPoolExecutor(workers, context) as pool:
            runs = {
                algorithm: [
                    pool.submit(train_stock, algorithm, runner.size(_STEPS, 200), seed, self.env_id)
                    for seed in range(runner.size(self.seeds, 1))
                ]
                for algorithm in self.algorithms
            }
            try:
                return {
                    label: [self._scores(runner, *run.result()) for run in own]
                    for label, own in runs.items()
                }
            finally:
                pool.shutdown(cancel_futures=True)

    def _scores(self, runner: Runner, agent: Any, training_score: float | None) -> dict[str, Any]:
        return {"score": runner.evaluate(agent).score.mean, "in_training": training_score}

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [
                label,
                str(estimate([run["score"] for run in runs])),
                ", ".join(f"{run['score']:.1f}" for run in runs),
                f"{np.mean([run['in_training'] or 0 for run in runs]):.1f}",
            ]
            for label, runs in result.items()
        ]
        header = ["Algorithm", "Score alone", "Each seed", "Last training races"]
        return {self.name: Table("", header, rows)}


class StockSacExperiment(StockExperiment):
    """Stock SAC on continuous actions after 150,000 steps, with no argument but the seed."""

    name, algorithms, env_id, seeds = (
        "stock-sac",
        ("SAC",),
        CONTINUOUS_ENV,
        1,
    )  # a seed takes an hour
