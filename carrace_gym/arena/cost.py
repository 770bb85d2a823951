"""What a decision costs."""

import time
from typing import Any

import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.arena.evaluation import evaluation_heats
from carrace_gym.sim import kernels
from carrace_gym.sim.state import LANES

_TIMED_RACES = 8 * LANES
_TIMED_STEPS = 100


def decision_cost(agent: Agent, rival: Agent, **options: Any) -> float:
    """Seconds a decision, without the simulator: the median step of many duels, one thread."""
    heats = evaluation_heats(agent, rival, _TIMED_RACES, **options)
    batch, (crew, rivals) = heats.start(slice(None))
    idle = np.zeros_like(crew.table)
    durations = []
    for _ in range(_TIMED_STEPS):
        began = time.perf_counter()
        crew.act()
        kernels.decide(batch.blocks, crew.table)
        durations.append(time.perf_counter() - began)
        rivals.act()
        batch.run(idle, rivals.table, 1)
    return float(np.median(durations)) / _TIMED_RACES
