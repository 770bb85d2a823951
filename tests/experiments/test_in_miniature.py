"""Every experiment's `measure`, on the fewest races and the shortest runs that it allows.

Runs this short cannot give the published numbers, so only the form of the results is checked.
`test_reproduce.py` checks the numbers of the experiments that are quick in full.
"""

import contextlib
import math

import pytest

from baselines.publish import result
from carrace_gym.experiments import runner as runner_module
from carrace_gym.experiments.catalogue import EXPERIMENTS, experiment_named
from carrace_gym.experiments.runner import Runner
from carrace_gym.experiments.timing import workloads
from carrace_gym.io.files import write_files
from carrace_gym.io.formats import as_stored
from carrace_gym.runtime.processes import Reply
from carrace_gym.sweeps import running
from carrace_gym.sweeps.process import make_run

SHORT = {"curve_points": 2, "curve_races": 2}
TINY_RUNS = {
    "evolve": SHORT
    | {
        "generations": 2,
        "races": 1,
        "selection_races": 2,
        "optimiser_settings": {"population": 24},
    },
    "train": SHORT | {"steps": 64, "n_envs": 32},
}


class TinyRunner(Runner):
    def races(self, full=2000):
        return super().races(full) | {"races": 4}


def run_here(folder, worker, order):
    """A process for each of sixty runs would take minutes."""
    write_files(folder, order.job.files)
    with contextlib.chdir(folder):
        make_run(order)
    return Reply()


def numbers(value):
    if isinstance(value, dict | list):
        return [
            n
            for each in (value.values() if isinstance(value, dict) else value)
            for n in numbers(each)
        ]
    return [value] if isinstance(value, float) else []


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_it_runs_and_gives_finite_numbers_under_the_published_labels(name, tmp_path, monkeypatch):
    monkeypatch.setattr(runner_module, "_QUICK_RUNS", TINY_RUNS)
    for size in ("_STRETCH", "_EVALUATED_RACES", "_CALLS"):
        monkeypatch.setattr(workloads, size, 8)
    monkeypatch.setattr(running, "run_in", run_here)
    experiment, published = experiment_named(name), result(name)
    found = as_stored(experiment.measure(TinyRunner(tmp_path, quick=True, threads=1)))
    assert all(map(math.isfinite, numbers(found)))
    assert max(numbers(found)) > 0

    ours, theirs = experiment.tables(found), experiment.tables(published)
    assert {k: each.header for k, each in ours.items()} == {
        k: each.header for k, each in theirs.items()
    }
    for key, table in ours.items():
        assert table.rows or key == "startup-and-memory"  # which the quick form leaves out
        assert {len(row) for row in table.rows} <= {len(table.header)}
    claims = (
        [(claim.source, claim.published) for claim in experiment.claims(each)]
        for each in (found, published)
    )
    assert next(claims) == next(claims)
    drawn = experiment.plots(found)
    assert drawn.keys() == experiment.plots(published).keys()
    assert all(figure.axes[0].has_data() for figure in drawn.values())
