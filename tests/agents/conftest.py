import gymnasium as gym
import numpy as np
import pytest

from tests.playing import play, some_actions


@pytest.fixture(scope="package")
def observations():
    """Varied situations, alone and in duels."""
    envs = gym.make_vec("CarRace-v0", 60, opponent=[None, "sensible", "combined"], seat="random")
    envs.reset(seed=0)
    return np.concatenate(play(envs, some_actions(100, 60) % 9)[0][1::2])
