"""The spaces that every env shares."""

import numpy as np
from gymnasium import spaces

from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.layouts import Layout


def observation_space(layout: Layout) -> spaces.Box[np.float32]:
    return spaces.Box(*layout.bounds, dtype=np.float32)


def action_space() -> spaces.Discrete[np.int64]:
    return spaces.Discrete(ACTIONS)
