"""Races in a series, through which an agent carries part of its memory."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.rollout.profiles import carried_by
from carrace_gym.rollout.rollout import Progress, Rollout
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.runtime.threads import checked_threads


def finished_in_series(
    schedule: Schedule,
    pair: tuple[Agent, Agent],
    count: int,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[Rollout]:
    """The duels of a pair at their end, in `count` series: race i follows race i - `count`."""
    slots = [list(carried_by(agent).values()) for agent in pair]
    kept = [np.zeros((count, len(own)), np.float32) for own in slots]
    by_race = {
        name: getattr(schedule, name)
        for name in ("agents", "opponents", "seeds", "seats")
        if getattr(schedule, name) is not None
    }
    for first in range(0, len(schedule.seeds), count):
        parts = {name: each[first : first + count] for name, each in by_race.items()}
        done = 0
        for rollout in dataclasses.replace(schedule, **parts).started(count_behaviour=True):
            series = slice(done, done + rollout.count)
            done += rollout.count
            for car, own in enumerate(slots):
                rollout.set_memory(car, own, kept[car][series])
            rollout.run(checked_threads(threads), progress or (lambda _: None))
            for car, own in enumerate(slots):
                kept[car][series] = rollout.memory[car][:, own]
            yield rollout
