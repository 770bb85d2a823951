"""A budget of seconds, on a clock that advances by a fixed amount at each reading."""

import contextlib
import itertools
import types

import pytest

import carrace_gym
from carrace_gym.io.run_folder import Run
from carrace_gym.runs import loop

SHARED = {"seconds": 6, "curve_points": 3, "curve_races": 1}
SMALL_ROLLOUTS = {"n_envs": 16, "model": {"n_steps": 8, "batch_size": 128}}


@pytest.fixture(autouse=True)
def _a_second_a_reading(monkeypatch):
    clock = types.SimpleNamespace(perf_counter=itertools.count().__next__)
    monkeypatch.setattr(loop, "time", clock)
    idle = types.SimpleNamespace(running=contextlib.nullcontext, seconds=0)
    monkeypatch.setattr(loop, "CompilingClock", lambda now: idle)


def seconds_and_steps(folder):
    return [(point["seconds"], point["steps"]) for point in Run(folder).history()]


@pytest.mark.parametrize("algorithm", ["fast-ppo", "ppo"])
def test_training_ends_with_its_seconds(tmp_path, algorithm):
    carrace_gym.run_training(tmp_path, SHARED | SMALL_ROLLOUTS | {"algorithm": algorithm})
    assert seconds_and_steps(tmp_path) == [(0, 0), (2, 256), (4, 512), (6, 768)]


def test_stable_baselines3s_learning_rate_follows_the_clock(tmp_path):
    from stable_baselines3 import PPO

    carrace_gym.run_training(
        tmp_path,
        SHARED | SMALL_ROLLOUTS | {"algorithm": "ppo", "seconds": 20, "learning_rate": 0.01},
    )
    assert PPO.load(tmp_path / "model.zip").policy.optimizer.param_groups[0]["lr"] < 0.001


@pytest.mark.parametrize(("generations", "seconds"), [(None, 6), (3, 3)])
def test_evolution_ends_with_its_seconds_or_its_generations(tmp_path, generations, seconds):
    settings = SHARED | {"races": 1, "selection_races": 1, "optimiser_settings": {"population": 6}}
    carrace_gym.run_evolution(
        tmp_path, settings | ({"generations": generations} if generations else {})
    )
    assert seconds_and_steps(tmp_path)[-1] == (seconds, seconds * 6 * 3 * 1000)
