"""The papers come in by name, through the tables that a plugin adds to."""

import subprocess
import sys

from carrace_gym import make_family
from carrace_gym.agents.families.table import FAMILIES
from carrace_gym.evolve.metrics import METRICS, Metric, metric_named
from carrace_gym.evolve.optimisers.table import OPTIMISERS, optimiser_named
from carrace_gym.experiments.catalogue import EXPERIMENTS, experiment_named
from carrace_gym.runtime.plugins import find


def test_each_entry_leads_to_what_has_its_name():
    assert [find("family", name, FAMILIES).name for name in FAMILIES] == list(FAMILIES)
    assert [optimiser_named(name).name for name in OPTIMISERS] == list(OPTIMISERS)
    assert [experiment_named(name).name for name in EXPERIMENTS] == list(EXPERIMENTS)
    assert all(isinstance(metric_named(name), Metric) for name in METRICS)
    assert make_family("tree").own_optimiser in OPTIMISERS


def test_a_step_loads_only_the_game():
    program = (
        "import sys, gymnasium, carrace_gym; env = gymnasium.make('CarRace-v0'); env.reset(); "
        "env.step(0); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    ours = [name for name in loaded if name.partition(".")[0] == "carrace_gym"]
    unneeded = ("papers", "agents", "sim.circuits", "sim.pixels.frames", "render")
    assert "carrace_gym.envs.single" in ours
    assert not [name for name in ours if name.removeprefix("carrace_gym.").startswith(unneeded)]
    assert len(ours) <= 80
