"""The spaces that every env shares."""

import numpy as np
from gymnasium import spaces

from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.observation import observation_bounds


def observation_space() -> spaces.Box[np.float32]:
    return spaces.Box(*observation_bounds(), dtype=np.float32)


def action_space() -> spaces.Discrete[np.int64]:
    return spaces.Discrete(ACTIONS)
