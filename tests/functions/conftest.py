import collections
import sys

import numpy as np
import pytest

import carrace_gym
from carrace_gym import Controller, load_agent, make_family
from carrace_gym.runtime import plugins
from carrace_gym.sim.functions import records

BRIEF = {"curve_points": 2, "curve_races": 2}
TRAINING = BRIEF | {"steps": 4096, "n_envs": 32, "hidden": [8]}
EVOLUTION = BRIEF | {
    "generations": 2,
    "races": 1,
    "selection_races": 2,
    "optimiser_settings": {"population": 8},
}


def forget_functions():
    """As in a new process."""
    plugins._PLUGINS.clear()
    records._GIVEN.clear()
    sys.modules.pop("helpers", None)


@pytest.fixture(autouse=True)
def _in_a_new_folder_with_no_functions_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "_PLUGINS", {})
    monkeypatch.setattr(records, "_GIVEN", collections.defaultdict(dict))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # edits come within a second
    yield
    forget_functions()


def network(observe=None, frame_skip=1, seed=2):
    layout = carrace_gym.RaceConfig(observe=observe).layout
    family = make_family("mlp", hidden=[], readings=layout.name)
    genome = np.random.default_rng(seed).normal(size=family.genes)
    genome.reshape(-1, 9)[len(layout.base.entries) : -1] *= 100  # so the added entries matter
    return load_agent(Controller(family, genome), observe=observe, frame_skip=frame_skip)
