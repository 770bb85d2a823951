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
_SPELLS = 5  # their median leaves out compiling, and other programs
_SPELL_STEPS = 24  # a multiple of the usual frame skips


def decision_cost(
    agent: Agent, *, threads: int | None = None, progress: Progress | None = None, **options: Any
) -> float:
    """The seconds that it takes to decide, on one thread, as a mean over the steps of a race."""
    schedule = evaluation_schedule(agent, **options)
    rollout = next(schedule.started())
    # A policy that races alone is timed without the cost of handing it a batch.
    driver: Any = schedule.agents[0]
    layout = own_layout(driver, schedule.config.layout)
    trained = trained_with(driver)
    observe = (trained.observe or schedule.config.function(ENTRIES)) if layout.added else None
    policy = driver.new_policy(layout, rollout.ground.actions) if schedule.in_turn else None
    pixels = pixels_for(driver, schedule.config.frames)
    durations = []
    for step in range(_SPELLS * _SPELL_STEPS):
        seen = rollout.observe_as(0, layout, observe)
        if pixels and policy:
            seen = pixels.rows(rollout.frames(pixels, range(1)), seen)
        obs = seen[0]
        began = time.perf_counter()
        if not policy:
            rollout.choose(0)
        elif step % trained.frame_skip == 0:
            action = policy(obs)
        durations.append(time.perf_counter() - began)
        if policy:
            rollout.set_actions(0, rollout.every_race, action)
        rollout.choose(1)
        rollout.step_as_chosen()
    spells = np.reshape(durations, (_SPELLS, _SPELL_STEPS))
    return float(np.median(spells.mean(axis=1))) / rollout.count
