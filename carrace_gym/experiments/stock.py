"""What a newcomer gets: Stable-Baselines3 with no settings, on an env with none either."""

import concurrent.futures
import multiprocessing
from typing import Any, ClassVar

from carrace_gym.experiments.experiment import OURS, Experiment
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports.tables import Table
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.config import ground_type
from carrace_gym.sim.presets import CIRCUIT_ENV, CONTINUOUS_ENV, DEFAULT_ENV, ENVS
from carrace_gym.stats.estimates import estimate

_STUCK = 5  # points


class StockExperiment(Experiment):
    """Stock PPO, A2C and DQN after 150,000 steps, with no argument but the seed."""

    name, paper, extras = "stock", OURS, ("learn",)
    edition = 2
    seeds: ClassVar[dict[str, int]] = {"PPO": 20, "A2C": 5, "DQN": 5}  # of each algorithm
    env_id, steps = DEFAULT_ENV, 150_000

    def measure(self, runner: Runner) -> Any:
        from carrace_gym.learn.stock import train_stock  # needs the learn extra

        # Stable-Baselines3 seeds the global generators, so each run has a process.
        context, workers = multiprocessing.get_context("spawn"), checked_threads(runner.threads)
        steps = runner.size(self.steps, 200)
        with concurrent.futures.ProcessPoolExecutor(workers, context) as pool:
            runs = {
                algorithm: [
                    pool.submit(train_stock, algorithm, steps, seed, self.env_id)
                    for seed in range(runner.size(seeds, 1))
                ]
                for algorithm, seeds in self.seeds.items()
            }
            try:
                return {
                    label: [self._scores(runner, run.result()) for run in own]
                    for label, own in runs.items()
                }
            finally:
                pool.shutdown(cancel_futures=True)

    def _scores(self, runner: Runner, agent: Any) -> dict[str, Any]:
        scores = runner.evaluate(agent, env=self.env_id).scores
        runner.tell(f"{scores.mean():.1f} points")
        return {"score": float(scores.mean()), "stuck": float((scores < _STUCK).mean())}

    def tables(self, result: Any) -> dict[str, Table]:
        least = ground_type(ENVS[self.env_id].get("circuit")).least_score
        rows = [
            [
                label,
                str(estimate([run["score"] for run in runs], least=least)),
                ", ".join(f"{run['score']:.1f}" for run in runs),
                f"{max(run['stuck'] for run in runs):.0%}",
            ]
            for label, runs in result.items()
        ]
        header = [
            "Algorithm",
            "Score alone",
            "Each seed",
            f"Races under {_STUCK} points, in the worst seed",
        ]
        return {self.name: Table("", header, rows)}


class StockSacExperiment(StockExperiment):
    """Stock SAC on continuous actions after 50,000 steps, with no argument but the seed."""

    name, env_id, steps = "stock-sac", CONTINUOUS_ENV, 50_000
    seeds: ClassVar[dict[str, int]] = {"SAC": 1}  # a seed takes 20 minutes


class StockCircuitExperiment(StockExperiment):
    """Stock PPO, A2C and DQN on the circuit env after 150,000 steps."""

    name, env_id = "stock-circuit", CIRCUIT_ENV
    seeds: ClassVar[dict[str, int]] = {"PPO": 10, "A2C": 2, "DQN": 2}
