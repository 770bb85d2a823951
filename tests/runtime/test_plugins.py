"""Families, objectives and optimisers of the user's own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import Controller, evaluate, run_evolution
from carrace_gym.runs import loop
from tests.entries import written
from tests.evolve.test_evolution import SMALL, stop_at

PLUGIN = """
from dataclasses import dataclass

import carrace_gym
from pedals import PEDALS


@dataclass(frozen=True)
class Steady(carrace_gym.Family):
    name = "steady"

    @property
    def genes(self):
        return 1

    @staticmethod
    def drive(buffers, start, stop, genome):
        for lane in range(start, stop):
            is_left = buffers.observation[10, lane] > genome[0]
            buffers.action[lane] = 3 * PEDALS + (0 if is_left else 2)


@dataclass
class Guessing(carrace_gym.Optimiser):
    name = "guessing"

    def ask(self):
        return 0.1 * self.generator().normal(size=(self.population, self.genes))


carrace_gym.add_family(Steady)
carrace_gym.add_optimiser(Guessing)
carrace_gym.add_objective("doubled", lambda seen: 2 * seen.measures["progress"])
"""
SETTINGS = SMALL | {"family": "steady", "optimiser": "guessing", "objectives": ["doubled"]}


def write_plugin(folder):
    written(f"{folder}/pedals.py", "PEDALS = 2\n")
    return written(f"{folder}/mine.py", PLUGIN)


def carrace(line, **variables):
    """In a process of its own, since a plugin lasts for as long as that."""
    command = [sys.executable, "-B", "-m", "carrace_gym", *line.split()]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_plugin_works_in_the_command_and_an_edit_to_what_it_imports_is_noticed():
    write_plugin("code")
    evolved = carrace(
        "evolve steady --optimiser guessing --objectives doubled --generations 2 --population 6 "
        "--set curve_races=2 --out run --plugin code/mine.py"
    )
    assert evolved.stdout.endswith("carrace compare ./run --plugin code/mine.py\n"), evolved.stderr
    assert "name its file with --plugin" in carrace("evaluate run").stderr
    line = "evaluate run --races 5 --json --plugin=code/mine.py"
    assert min(json.loads(carrace(line).stdout)["scores"]) > 0
    written("code/pedals.py", "PEDALS = 1\n")  # it now coasts, from rest
    assert "its family steady has been changed since" in carrace(line).stderr


def test_an_installed_plugin_needs_no_option():
    write_plugin("site")
    written("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    written("site/mine-1.dist-info/entry_points.txt", "[carrace_gym.plugins]\nmine = mine\n")
    line = "evolve steady --optimiser guessing --generations 1 --population 4 --json"
    printed = carrace(line, PYTHONPATH=str(Path("site").absolute()))
    assert printed.returncode == 0, printed.stderr
    assert json.loads(printed.stdout)["method"] == "guessing"


@dataclass(kw_only=True)
class CrossEntropy(carrace_gym.Optimiser):
    """It keeps a state of its own, and does none of the base class's bookkeeping."""

    name = "cross-entropy"
    population: int = 8

    def begin(self, genes, seed, plan=None):
        super().begin(genes, seed, plan)
        self.mean, self.best, self.random = np.zeros(genes), -np.inf, np.random.default_rng(seed)

    def ask(self):
        return self.mean + self.random.normal(size=(self.population, self.genes))

    def tell(self, genomes, fitness):
        self.mean, self.best = genomes[np.argsort(-fitness)[:3]].mean(axis=0), fitness.max()


def test_a_users_optimiser_is_given_as_a_class_and_resumes_exactly(monkeypatch):
    settings = SMALL | {"family": "behavior", "optimiser": CrossEntropy}
    whole = run_evolution("whole", settings)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_evolution("broken", settings, report=stop_at(0.5))
    assert np.array_equal(run_evolution("broken").genome, whole.genome)
    assert whole.made["method"] == "cross-entropy"


def test_one_whose_state_cannot_be_kept_is_not_resumed_wrongly(monkeypatch):
    @dataclass(kw_only=True)
    class Opaque(CrossEntropy):
        name = "opaque"

        def begin(self, genes, seed, plan=None):
            super().begin(genes, seed, plan)
            self.library = object()

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_evolution("run", SMALL | {"optimiser": Opaque}, report=stop_at(0.5))
    with pytest.raises(ValueError, match=r"Opaque\.library is no plain data"):
        run_evolution("run")


@dataclass(frozen=True)
class Wild(carrace_gym.Family):
    name = "wild"

    @staticmethod
    def drive(buffers, start, stop, genome):
        for lane in range(start, stop):
            buffers.action[lane] = 100_000_000


def test_an_added_familys_wrong_action_is_an_error_wherever_it_drives():
    agent = Controller(Wild())
    env = gym.make("CarRaceDuel-v0", opponent=agent)
    seen, _ = env.reset()
    for attempt in (
        lambda: evaluate(agent, races=2),
        lambda: evaluate("greedy", agent, races=2),
        lambda: carrace_gym.habits(agent, races=2),
        lambda: agent.predict(seen),
        lambda: [env.step(7) for _ in range(2)],
    ):
        with pytest.raises(ValueError, match="chose the action 100000000"):
            attempt()
