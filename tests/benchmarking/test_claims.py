import functools

import pytest

from baselines.benchmark.claims import INPUTS, margins, verdict
from baselines.benchmark.entries import BUDGETS, COMPARED
from baselines.benchmark.tables import stored
from carrace_gym import Benchmark
from carrace_gym.benchmarking.methods import BASELINES
from carrace_gym.benchmarking.outcomes import Outcome
from carrace_gym.benchmarking.tasks import load_task, suite_tasks

TASKS = suite_tasks("standard")
LEARNING, EVOLUTION = (BASELINES[name].label for name in COMPARED)


def claim(task):
    return load_task(task, "standard").claim


def results_with(share):
    """`share` gives the normalised score of a method, by its division and the task's name."""

    def results(division):
        runs = []
        for method in (LEARNING, EVOLUTION):
            for task in TASKS:
                score = task.low + share(method, division, task.name) * (task.high - task.low)
                runs += [
                    Outcome(method, task.name, "steps", seed, score, division=division)
                    for seed in range(10)
                ]
        return Benchmark(runs, TASKS)

    return results


def test_each_margin_is_positive_if_its_claim_is_true():
    def share(method, division, task):
        raw = 0.4 if method == EVOLUTION else 0.45 if "sparse" in task else 0.6
        return raw + (0.3 if division == "open" else 0)

    found = margins(results_with(share), "steps")
    assert found[claim("duel")].value == pytest.approx(0.2)
    assert found[claim("sparse")].value == pytest.approx(0.2 - 0.05)
    assert found[claim("circuits")].value == pytest.approx(-0.2)
    assert found[INPUTS].value == pytest.approx(0.3 - 0.2)
    assert [verdict(found[claim(task)]) for task in ("duel", "circuits")] == ["Holds", "Overturned"]


def test_equal_methods_and_divisions_settle_no_claim():
    found = margins(results_with(lambda *_: 0.5), "steps")
    assert set(map(verdict, found.values())) == {"Not enough evidence"}


def test_the_verdicts_are_those_that_the_docs_put_into_words():
    """The README, the results page and the notebook need a new text when this fails."""
    by_steps, by_time = (margins(functools.partial(stored, "standard"), each) for each in BUDGETS)
    found = {
        task.name: (verdict(by_steps[task.claim]), verdict(by_time[task.claim])) for task in TASKS
    }
    assert found == {
        "standard/duel-v0": ("Holds", "Holds"),
        "standard/sparse-v0": ("Holds", "Holds"),
        "standard/head-to-head-v0": ("Overturned", "Not enough evidence"),
        "standard/circuits-v0": ("Overturned", "Not enough evidence"),
        "standard/obstacles-v0": ("Overturned", "Overturned"),
        "standard/physics-v0": ("Overturned", "Not enough evidence"),
    }
    assert verdict(by_steps[INPUTS]) == verdict(by_time[INPUTS]) == "Overturned"
