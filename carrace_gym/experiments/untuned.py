"""What a newcomer gets: Stable-Baselines3 with no settings, on an env with none either."""

from collections import defaultdict

import gymnasium as gym

import carrace_gym
from carrace_gym.agents.controller import Controller
from carrace_gym.experiments.experiment import Experiment, Result, grid, over_seeds
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports.tables import Table
from carrace_gym.runtime.jobs import run_jobs
from carrace_gym.runtime.worker import Setup
from carrace_gym.sim.config import ground_type
from carrace_gym.sim.presets import CIRCUIT_ENV, DEFAULT_ENV, ENVS

_STUCK = 5  # points
_STEPS = 150_000
_SEEDS = {
    DEFAULT_ENV: {"PPO": 20, "A2C": 5, "DQN": 5},
    CIRCUIT_ENV: {"PPO": 10, "A2C": 2, "DQN": 2},
}


def _trained(algorithm: str, steps: int, seed: int, env_id: str) -> Controller:
    """As in Stable-Baselines3's own first example. A worker's process has one thread."""
    import stable_baselines3  # needs the learn extra

    model = getattr(stable_baselines3, algorithm)("MlpPolicy", gym.make(env_id), seed=seed)
    return carrace_gym.from_sb3(model.learn(steps))


class UntunedExperiment(Experiment):
    """The README's example: PPO, A2C and DQN for 150,000 steps, with no argument but the seed."""

    extras = ("learn",)

    def measure(self, runner: Runner) -> Result:
        runs = [
            (name, runner.size(_STEPS, 200), seed, env_id)
            for env_id, own in _SEEDS.items()
            for name, seeds in own.items()
            for seed in range(runner.size(seeds, 1))
        ]
        # Stable-Baselines3 seeds the global generators, so each run has a process.
        with run_jobs(
            lambda worker, run: worker.call(_trained, *run), runs, Setup(), runner.threads
        ) as ended:
            replies = dict(ended)
        found: Result = defaultdict(lambda: defaultdict(list))
        for run in runs:
            name, _, _, env_id = run
            scores = runner.evaluate(replies[run].result(), env=env_id).scores
            runner.tell(f"{name} on {env_id}: {scores.mean():.1f} points")
            stuck = float((scores < _STUCK).mean())
            found[env_id][name].append({"score": float(scores.mean()), "stuck": stuck})
        return found

    def tables(self, result: Result) -> dict[str, Table]:
        names = {"untuned": DEFAULT_ENV, "untuned-circuit": CIRCUIT_ENV}
        return {name: _table(env_id, result[env_id]) for name, env_id in names.items()}


def _table(env_id: str, result: Result) -> Table:
    least = ground_type(ENVS[env_id].get("circuit")).least_score
    rows = {}
    for algorithm, runs in result.items():
        scores = [run["score"] for run in runs]
        stuck = max(run["stuck"] for run in runs)
        rows[algorithm] = [*over_seeds(scores, least), f"{stuck:.0%}"]
    worst = f"Races under {_STUCK} points, in the worst seed"
    return grid(["Algorithm", "Score alone", "Each seed", worst], rows)
