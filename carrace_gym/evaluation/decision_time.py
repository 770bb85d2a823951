"""What a decision costs."""

import time
from typing import Any

import numpy as np

from carrace_gym.agents.compatibility import own_layout, pixels_for, trained_with
from carrace_gym.agents.interface import Agent
from carrace_gym.evaluation.scores import evaluation_schedule
from carrace_gym.rollout.rollout import Progress
from carrace_gym.sim.functions.records import ENTRIES

TIMED_RACES = 256
_TIMED_STEPS = 100


def decision_cost(
    agent: Agent, *, threads: int | None = None, progress: Progress | None = None, **options: Any
) -> float:
    """Seconds a decision, without the simulator: the median step of some races, on one thread."""
    schedule = evaluation_schedule(agent, **options)
    rollout = next(schedule.started())
    # A policy that races alone is timed without the cost of handing it a batch.
    driver: Any = schedule.agents[0]
    layout = own_layout(driver, schedule.config.layout)
    observe = (
        (trained_with(driver).observe or schedule.config.function(ENTRIES))
        if layout.added
        else None
    )
    policy = driver.new_policy(layout, rollout.ground.actions) if schedule.in_turn else None
    pixels = pixels_for(driver, schedule.config.frames)
    durations = []
    for _ in range(_TIMED_STEPS):
        seen = rollout.observe_as(0, layout, observe)
        if pixels and policy:
            seen = pixels.rows(rollout.frames(pixels, range(1)), seen)
        obs = seen[0]
        began = time.perf_counter()
        if policy:
            action = policy(obs)
        else:
            rollout.choose(0)
        durations.append(time.perf_counter() - began)
        if policy:
            rollout.set_actions(0, rollout.every_race, action)
        rollout.choose(1)
        rollout.step_as_chosen()
    return float(np.median(durations)) / rollout.count
