"""Each user of the runner, with a user's file that holds up the first job to reach it."""

import dataclasses
import os
from pathlib import Path

import carrace_gym
from carrace_gym.benchmarking.tasks import load_task
from carrace_gym.experiments.runner import Runner

MARK = "held.pid"
HOLDS = """
import os, time

def _hold():
    if os.getpid() != {caller} and not os.path.exists({mark!r}):
        with open({mark!r}, "w") as file:
            print(os.getpid(), file=file)
        time.sleep(600)

def drive(seen):
    _hold()
    return 7

def mine(task, seed):
    _hold()
    return "greedy"
"""
RUN = {
    "family": "behavior",
    "opponents": ["holds.py:drive"],
    "generations": 1,
    "races": 1,
    "selection_races": 1,
    "curve_races": 1,
    "max_episode_steps": 5,
}


def holding_file():
    Path("holds.py").write_text(HOLDS.format(caller=os.getpid(), mark=str(Path(MARK).absolute())))
    return "holds.py"


def sweep():
    holding_file()
    outcomes = carrace_gym.run_sweep("out", {"seeds": [0, 1], "settings": RUN}, workers=1)
    return [each.error for each in outcomes]


def benchmark(scheduler=None):
    task = dataclasses.replace(load_task("solo"), steps=100, races=2)
    where = {"scheduler": scheduler} if scheduler else {"workers": 1}
    found = carrace_gym.benchmark(holding_file(), [task], 2, budgets="steps", **where)
    return [run.error for run in found.runs]


def tournament():
    agents = [f"{holding_file()}:drive", "greedy"]
    found = carrace_gym.tournament(agents, 2, threads=1, time_limit=600, max_episode_steps=5)
    return found.forfeits, found.matches


def experiment(scheduler=None):
    holding_file()
    return Runner(Path("out"), threads=1, scheduler=scheduler).runs({"held": RUN}, 2)["held"]
