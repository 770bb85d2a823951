"""What a decision costs."""

import time
from typing import Any

import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.arena.evaluation import evaluation_heats
from carrace_gym.arena.heats import Progress
from carrace_gym.sim import kernels
from carrace_gym.sim.state import LANES, OWN

TIMED_RACES = 8 * LANES
_TIMED_STEPS = 100


def decision_cost(
    agent: Agent, *, threads: int | None = None, progress: Progress | None = None, **options: Any
) -> float:
    """Seconds a decision, without the simulator: the median step of some races, on one thread."""
    heats = evaluation_heats(agent, **options)
    batch, (crew, rivals) = heats.start(next(heats.parts()))
    policy = crew.guests[0].agent.new_policy(heats.config.layout) if heats.in_turn else None
    idle, durations = np.zeros_like(crew.table), []
    for _ in range(_TIMED_STEPS):
        seen, began = batch.report(OWN)[0][0], time.perf_counter()
        if policy:
            action = policy(seen)
        else:
            crew.act()
            kernels.decide(batch.blocks, crew.table)
        durations.append(time.perf_counter() - began)
        if policy:
            batch.set_in_cockpits("action", OWN, np.arange(1), action)
        batch.run(idle, rivals.table, 1)
    return float(np.median(durations)) / batch.count
