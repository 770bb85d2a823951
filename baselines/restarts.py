"""Evolution with restarts in one file. A run of `pruning-es` settles early on a way of driving, so
this makes short runs until the budget ends, and keeps the best. It is meant for a minute or more:

    carrace benchmark baselines/restarts.py --suite standard --tasks physics --budget seconds
"""

import itertools
from collections.abc import Iterator

import numpy as np

import carrace_gym

STEPS = 140_000_000  # of a run
POPULATION, RACES, RACE_STEPS = 64, 4, 120


def restarts(
    task: carrace_gym.MeteredTask, seed: int, **changes: object
) -> Iterator[carrace_gym.Controller]:
    settings = {"config": task.config, "opponents": task.opponents, "family": "mlp"}
    settings |= {"family_settings": {"symmetric": False}, "curve_points": 1, "curve_races": 1}
    settings |= {"races": RACES, "race_steps": RACE_STEPS, "selection_races": 1}
    settings["optimiser_settings"] = {"population": POPULATION}
    settings["generations"] = STEPS // (POPULATION * RACES * RACE_STEPS * len(task.opponents))
    random, agents = np.random.default_rng(seed), []
    for attempt in itertools.count():  # until the task ends the run
        own = settings | changes | {"seed": int(random.integers(2**32))}
        agents.append(carrace_gym.run_evolution(f"run-{attempt}", own, threads=1))
        yield agents[task.returns(agents, races=40).argmax()]
