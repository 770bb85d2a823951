"""Step-by-step records of a few races."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import Agent
from carrace_gym.arena.evaluation import evaluation_heats
from carrace_gym.arena.heats import Heats
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.state import OWN

_MOST_LOGGED_STEPS = 2_000_000  # over all the races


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
    if len(heats.seeds) * heats.steps > _MOST_LOGGED_STEPS:
        raise ValueError(
            f"At most {_MOST_LOGGED_STEPS:,} steps in all are logged. Take fewer races."
        )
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
