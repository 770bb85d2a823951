"""Step-by-step records of a few races, and what a decision costs."""

import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import Agent
from carrace_gym.arena.evaluation import evaluation_heats
from carrace_gym.sim import kernels
from carrace_gym.sim.rules import RACE_STEPS
from carrace_gym.sim.state import LANES, OWN

_TIMED_RACES = 8 * LANES
_TIMED_STEPS = 100


@dataclass(frozen=True)
class Trace:
    """A solo race."""

    path: NDArray[np.float64]  # (steps + 1, 2)
    speeds: NDArray[np.float64]  # signed, (steps + 1,)
    waypoints: NDArray[np.float64]  # those passed and the one current at the end, (n, 2)


def trace(agent: Agent, seed: int, rules: str, steps: int = RACE_STEPS) -> Trace:
    """The first race that `evaluate` runs with this seed."""
    batch, (crew, nobody) = evaluation_heats(agent, None, 1, seed, rules).start(slice(None))
    states, goals = [batch.cars()[0, 0]], [batch.waypoints()[0, 0]]
    for _ in range(steps):
        crew.act()
        batch.run(crew.table, nobody.table, 1)
        states.append(batch.cars()[0, 0])
        if batch.car_column("scored", OWN)[0]:
            goals.append(batch.waypoints()[0, 0])
    x, y, vx, vy, heading, _ = np.transpose(states)
    return Trace(np.stack([x, y], 1), vx * np.cos(heading) + vy * np.sin(heading), np.array(goals))


def decision_cost(agent: Agent, rival: Agent) -> float:
    """Seconds a decision, without the simulator: the median step of many duels, one thread."""
    batch, (crew, rivals) = evaluation_heats(agent, rival, _TIMED_RACES).start(slice(None))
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
