"""Properties of small functions that are written at random, from ordinary parts."""

import dataclasses
import random

import numpy as np
import pytest

from carrace_gym import benchmark, compiled, evaluate, load_plugin, save_agent
from carrace_gym.benchmarking.reuse import stale_trials
from carrace_gym.benchmarking.running import trials_of
from carrace_gym.benchmarking.tasks import load_task
from carrace_gym.runtime import plugins
from carrace_gym.sweeps.plan import Sweep
from tests.entries import written
from tests.functions.conftest import forget_functions, network

# Python 3.12 and later warn of ~ on a flag, which is one of the slips that are written here.
pytestmark = pytest.mark.filterwarnings("ignore:Bitwise inversion:DeprecationWarning")

WHOLE = ["car.place", "car.steps % 7", "int(car.score)", "car.just_scored", "COUNT"]
REAL = [
    *("car.speed", "car.waypoint_angle", "car.next_distance", "car.velocity[1]", "car.steer"),
    *("weight", "GAIN", "TABLE[car.steps % 3]", "LEVELS[car.place - 1]"),
    *("helpers.bent(car)", "helpers.LIMIT"),
]
JOINS = {
    "whole": [
        *("({real} < {real}) + ({real} > {real})", "{whole} + {whole}", "{whole} - {whole}"),
        *("{whole} // (1 + {whole})", "{whole} % 3", "2 ** {whole}", "{whole} ** 2", "~{whole}"),
    ],
    "real": [
        *("{real} + {whole}", "{real} * {real}", "{real} - {real}", "{real} / (2 + {whole})"),
        *("{real} ** 2", "max({real}, {real})", "{real} if {real} < {real} else {whole}"),
        *("math.sqrt(abs({real}))", "{real} / {real}", "np.clip({real}, -1, 1)"),
    ],
}
MINE = """import math
import numpy as np
import helpers
GAIN, COUNT = {gain}, {count}
TABLE, LEVELS = (0.5, {entry}, 2.0), np.linspace(1, {level}, 8)
def feature(car, weight={weight}):
    return ({expression}) / 1000
def paid(before, after):
    return feature(after)
"""
HELPERS = "LIMIT = {limit}\ndef bent(car, by={by}):\n    return abs(car.speed - by) * {slope}"
VALUES = {"gain": 0.5, "count": 2, "entry": 1.5, "level": 3, "weight": 0.25}
VALUES |= {"limit": 4.0, "by": 3, "slope": 0.1}
RACES = {"opponent": "sensible", "races": 4, "max_episode_steps": 300}
TASK = dataclasses.replace(load_task("solo"), race={"max_episode_steps": 5}, steps=1, races=1)


class Parts(dict):
    """Each use of a kind in a format string draws another expression of that kind."""

    def __init__(self, draws, depth):
        self.draws, self.depth = draws, depth

    def __missing__(self, kind):
        if not self.depth:
            return f"({self.draws.choice(WHOLE if kind == 'whole' else REAL)})"
        return f"({self.draws.choice(JOINS[kind]).format_map(Parts(self.draws, self.depth - 1))})"


def module_of(seed, **changes):
    forget_functions()
    values = VALUES | changes | {"expression": Parts(random.Random(seed), depth=3)["real"]}
    written("helpers.py", HELPERS.format(**values))
    return load_plugin(written("mine.py", MINE.format(**values)))


def returns_of(reward):
    """Or None, if it fails."""
    try:
        return evaluate("greedy", reward=reward, **RACES).returns
    except (ValueError, ArithmeticError) as error:
        return str(error) if "cannot be compiled" in str(error) else None


def test_the_two_forms_agree_or_are_refused():
    agreeing = 0
    for seed in range(16):
        paid = module_of(seed).paid
        plain, fast = returns_of(paid), returns_of(compiled(paid))
        if isinstance(fast, str):
            assert 'mine.py", line' in fast
        elif plain is None:
            assert fast is None
        else:
            np.testing.assert_allclose(fast, plain, rtol=1e-9, atol=1e-12)
            agreeing += 1
    assert agreeing >= 8


def test_an_edit_that_changes_the_results_is_always_noticed(tmp_path, monkeypatch):
    def digest_of_a_sweep(reward):
        (job,) = Sweep(settings={"algorithm": "fast-ppo", "reward": reward}).jobs()
        return job.digest

    def method_of(seed, **changes):
        """With no plugin loaded, so that only the function and its helpers can tell."""
        reward = module_of(seed, **changes).paid
        plugins._PLUGINS.clear()
        return {str(seed): lambda task, _: reward and "greedy"}

    def trials(seed, **changes):
        return trials_of(method_of(seed, **changes), [TASK], [0], ["steps"])

    monkeypatch.syspath_prepend(tmp_path)  # where a run finds helpers.py
    methods = {name: method for seed in range(24) for name, method in method_of(seed).items()}
    runs = tmp_path / "runs"
    benchmark(methods, [TASK], 1, budgets="steps", folder=runs, workers=1, progress=False)

    edits = 0
    for seed in range(24):
        mine = module_of(seed)
        if (before := returns_of(mine.paid)) is None:
            continue
        save_agent(network(mine.feature), "agent.json", overwrite=True)
        for name, value in VALUES.items():
            edited = module_of(seed, **{name: value + 1})
            # Only the function goes to the sweep, with no file whose hash would tell.
            forget_functions()
            after, digest = returns_of(edited.paid), digest_of_a_sweep(edited.paid)
            if after is None or np.allclose(after, before, rtol=1e-6, atol=0):
                continue
            edits += 1
            assert digest != digest_of_a_sweep(mine.paid)
            assert stale_trials(trials(seed, **{name: value + 1}), runs)
            module_of(seed, **{name: value + 1})
            with pytest.raises(ValueError, match="has been changed since"):
                evaluate("agent.json", races=1)
    assert edits >= 20
    assert not stale_trials([trial for seed in range(24) for trial in trials(seed)], runs)
