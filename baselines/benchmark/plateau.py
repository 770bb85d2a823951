"""Why evolution stops near 18 points on the raw observation, and what takes it further."""

import dataclasses
import functools
import json

import gymnasium as gym
import numpy as np

from baselines import RESULTS
from baselines.benchmark.entries import RUNS
from baselines.restarts import restarts
from carrace_gym import Agent, Obs, benchmark
from carrace_gym.benchmarking.tasks import load_task
from carrace_gym.evolve.optimisers.pruning import PruningStrategy
from carrace_gym.reports.tables import Table
from carrace_gym.stats.estimates import estimate

RECORD = RESULTS / "plateau.json"
_RAW = {"family": "mlp", "family_settings": {"symmetric": False}}
_RECIPE = _RAW | {"optimiser": "pruning-es"}
_PLAIN = {"family": "mlp", "family_settings": {"hidden": [24], "activation": "relu"}}
_PLAIN |= {"standardised_inputs": True, "objectives": ["return"], "races": 4, "race_steps": 120}
_STEPS = {name: getattr(PruningStrategy, name) for name in ("step", "final_step", "learning_rate")}
_UNPRUNED = _PLAIN | {"optimiser": "es", "optimiser_settings": _STEPS, "two_outputs": True}
# Each has its settings, and its count of seeds.
VARIANTS = {
    "`cma`": (_PLAIN | {"optimiser": "cma"}, 5),
    "`es`": (_PLAIN | {"optimiser": "es"}, 5),
    "The recipe": (_RECIPE, 10),
    "The recipe, begun in reverse": (_RECIPE | {"forward_bias": -2.0}, 5),
    "The recipe, with no pruning": (_UNPRUNED, 5),
    "The recipe, as the best of several short runs": (restarts, 10),
    "The same, with no pruning": (functools.partial(restarts, **_UNPRUNED), 5),
    "The recipe, on the symmetric view": ({"family": "mlp"}, 5),
}
_RACES, _FRAMES = 50, 1000


def share_in_reverse(agent: Agent) -> float:
    envs, shares = gym.make_vec("CarRace-v0", _RACES), []
    seen, _ = envs.reset(seed=0)
    for _ in range(_FRAMES):
        seen = envs.step(agent.predict(seen)[0])[0]
        shares.append(np.mean(seen[:, Obs.SPEED] < 0))
    return round(float(np.mean(shares)), 3)


def plateau() -> None:
    task = dataclasses.replace(load_task("solo"), name="solo-for-a-minute-v0", seconds=60)
    options = {"budgets": "seconds", "baselines": False, "folder": RUNS / "plateau"}
    found = {}
    for name, (settings, seeds) in VARIANTS.items():
        method = {name: settings if callable(settings) else settings | {"objectives": ["return"]}}
        found[name] = [
            {"score": round(run.score, 2), "reverse": share_in_reverse(run.load_agent())}
            for run in benchmark(method, [task], seeds, **options).runs
        ]
        print(name, found[name], flush=True)
    RECORD.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")


def plateau_table() -> Table:
    rows = []
    for name, runs in json.loads(RECORD.read_bytes()).items():
        runs.sort(key=lambda run: run["score"])
        seeds = ", ".join(f"{run['score']:.1f} ({run['reverse']:.0%})" for run in runs)
        rows.append([name, str(estimate([run["score"] for run in runs])), seeds])
    header = ["Search", "Points", "Each seed, with its share of steps in reverse"]
    return Table("", header, rows, numeric=False)
