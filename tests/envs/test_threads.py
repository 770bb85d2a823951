import multiprocessing
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import carrace_gym  # noqa: F401

COUNT = 3 * 4096 + 5


def started(env_id, threads):
    envs = gym.make_vec(env_id, COUNT, threads=threads, max_episode_steps=6)
    envs.reset(seed=0)
    return envs


@pytest.mark.parametrize("env_id", ["CarRaceDuel-v0", "CarRaceCircuit-v1"])
def test_threads_change_no_race_and_a_wrong_action_moves_none(env_id):
    before = set(threading.enumerate())
    alone, shared = started(env_id, 1), started(env_id, 3)
    for actions in np.random.default_rng(0).integers(9, size=(10, COUNT)):
        with pytest.raises(ValueError, match=f"entry {COUNT - 1} is -1"):
            shared.step(np.append(actions[:-1], -1))
        assert data_equivalence(alone.step(actions), shared.step(actions), exact=True)
    assert set(threading.enumerate()) - before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_process_steps_on_as_its_parent_does():
    envs, actions = started("CarRace-v0", 2), np.full(COUNT, 7)
    envs.step(actions)
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(envs.step(actions)[0].sum()))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert results.get() == envs.step(actions)[0].sum()
