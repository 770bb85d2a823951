"""A hybrid in one file, after Jaderberg et al., Population Based Training of Neural Networks.
Several runs of PPO learn side by side. After each round the worst takes over the best one's state,
with mutated hyperparameters. Copy it, change it, and see where it ranks:

    carrace benchmark baselines/pbt.py --division raw
"""

from collections.abc import Iterator

import numpy as np

import carrace_gym

MUTATION = 1.25


def pbt(
    task: carrace_gym.MeteredTask,
    seed: int,
    *,
    hidden: int = 32,
    members: int = 3,
    rounds: int = 8,
    learning_rate: float = 6e-3,
    ent_coef: float = 0.02,
    horizon: float = 70.0,
) -> Iterator[carrace_gym.Controller]:
    random = np.random.default_rng(seed)
    genes = np.array([learning_rate, ent_coef, horizon]) * 2 ** random.uniform(-1, 1, (members, 3))
    folders: list[str | None] = [None] * members
    shared = {"config": task.config, "opponents": task.opponents, "symmetric": False}
    shared |= {"hidden": [hidden, hidden], "n_envs": 256, "curve_points": 1, "curve_races": 1}
    shared["self_play_interval"] = 100_000
    for turn in range(rounds):
        # Each member gets an equal share of what is left, less a little for racing them.
        share = 0.9 * (1 - task.done) / (members * (rounds - turn))
        budget = {"steps": max(int(share * task.steps), 1)}
        if task.budget == "seconds":
            budget = {"steps": max(int(share * task.steps_done / task.done), 1) if turn else 50_000}
        agents = []
        for member, (rate, entropy, steps_ahead) in enumerate(genes.tolist()):
            own = {
                "seed": int(random.integers(2**32)),
                "start_from": folders[member],
                "learning_rate": rate * (1 - turn / rounds),
                "final_learning_rate": rate * (1 - (turn + 1) / rounds),
                "model": {"n_steps": 32, "gamma": 1 - 1 / steps_ahead, "ent_coef": entropy},
            }
            own["model"]["final_ent_coef"] = entropy
            folders[member] = folder = f"round-{turn}-member-{member}"
            agents.append(carrace_gym.run_training(folder, shared | budget | own, threads=1))
        worst, *_, best = np.argsort(task.returns(agents, races=8))
        folders[worst] = folders[best]
        genes[worst] = genes[best] * MUTATION ** random.choice([-1, 1], 3)
        task.report(learning_rate=genes[best, 0], ent_coef=genes[best, 1], horizon=genes[best, 2])
        yield agents[best]
