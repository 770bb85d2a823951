"""What a decision costs."""

import time
from typing import Any

import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.evaluation.scores import evaluation_schedule
from carrace_gym.rollout.schedule import Progress
from carrace_gym.sim import kernels
from carrace_gym.sim.state import LANES, OWN

TIMED_RACES = 8 * LANES
_TIMED_STEPS = 100


def decision_cost(
    agent: Agent, *, threads: int | None = None, progress: Progress | None = None, **options: Any
) -> float:
    """Seconds a decision, without the simulator: the median step of some races, on one thread."""
    schedule = evaluation_schedule(agent, **options)
    batch, (drivers, rivals) = schedule.start(next(schedule.parts()))
    policy = (
        drivers.python_drivers[0].agent.new_policy(schedule.config.layout)
        if schedule.in_turn
        else None
    )
    idle, durations = np.zeros_like(drivers.table), []
    for _ in range(_TIMED_STEPS):
        obs, began = batch.report(OWN)[0][0], time.perf_counter()
        if policy:
            action = policy(obs)
        else:
            drivers.act()
            kernels.decide(batch.blocks, drivers.table)
        durations.append(time.perf_counter() - began)
        if policy:
            batch.set_in_cockpits("action", OWN, np.arange(1), action)
        batch.run(idle, rivals.table, 1)
    return float(np.median(durations)) / batch.count
