"""Step-by-step records of a few races, and what a decision costs."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import Agent
from carrace_gym.arena.evaluation import evaluation_heats
from carrace_gym.arena.heats import Heats
from carrace_gym.sim import kernels
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.state import LANES, OWN

_TIMED_RACES = 8 * LANES
_TIMED_STEPS = 100


@dataclass(frozen=True)
class Log:
    """The axes are the step and the race. All but `actions` also have the races' end."""

    observations: NDArray[np.float32]
    actions: NDArray[np.int32]
    cars: NDArray[np.float64]  # as the env's
    waypoints: NDArray[np.float64]  # the current one
    scores: NDArray[Any]
    circuits: list[Circuit | None]  # an entry a race


def logged(heats: Heats) -> Log:
    batch, crews = heats.start(slice(None))
    states, actions = [], []
    for step in range(heats.steps + 1):
        if step:
            for crew in crews:
                crew.act()
            batch.run(crews[0].table, crews[1].table, 1)
            actions.append(batch.blocks["cockpits"]["action"][:, OWN].flatten()[: batch.count])
        seen, _, scores = batch.report(OWN)
        states.append((seen, batch.cars(), batch.waypoints()[:, 0], scores))
    seen, cars, waypoints, scores = map(np.array, zip(*states, strict=True))
    circuits = [batch.circuit(race) for race in range(batch.count)]
    return Log(seen, np.array(actions), cars, waypoints, scores, circuits)


def trace(agent: Agent, opponent: Agent | None = None, **options: Any) -> Log:
    """The first race that `evaluate` runs with these arguments."""
    return logged(evaluation_heats(agent, opponent, 1, **options))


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
