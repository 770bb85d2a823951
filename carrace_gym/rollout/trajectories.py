"""Step-by-step records of a few races."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import Agent
from carrace_gym.evaluation.scores import evaluation_schedule
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.state import OWN

_MOST_LOGGED_STEPS = 2_000_000  # over all the races


@dataclass(frozen=True)
class Trajectories:
    """The axes are the step and the race. All but `actions` also have the races' end."""

    observations: NDArray[np.float32]
    actions: NDArray[np.int32]
    cars: NDArray[np.float64]  # as the env's, but with the agent's car first
    waypoints: NDArray[np.float64]  # the current one
    scores: NDArray[Any]
    circuits: list[Circuit | None]  # an entry a race


def record_trajectories(schedule: Schedule) -> Trajectories:
    if len(schedule.seeds) * schedule.config.steps > _MOST_LOGGED_STEPS:
        raise ValueError(
            f"At most {_MOST_LOGGED_STEPS:,} steps in all are logged. Take fewer races."
        )
    logs = [vars(_logged_part(schedule, part)) for part in schedule.parts()]
    circuits = [circuit for log in logs for circuit in log.pop("circuits")]
    # Beside duels, a race alone has a row of NaN for the other car.
    most_cars = max(log["cars"].shape[2] for log in logs)
    for log in logs:
        missing = [(0, 0), (0, 0), (0, most_cars - log["cars"].shape[2]), (0, 0)]
        log["cars"] = np.pad(log["cars"], missing, constant_values=np.nan)
    arrays = {name: np.concatenate([log[name] for log in logs], axis=1) for name in logs[0]}
    return Trajectories(**arrays, circuits=circuits)


def _logged_part(schedule: Schedule, part: slice) -> Trajectories:
    batch, crews = schedule.start(part)
    states, actions = [], []
    for step in range(schedule.config.steps + 1):
        if step:
            for drivers in crews:
                drivers.act()
            batch.run(crews[0].table, crews[1].table, 1)
            actions.append(batch.blocks["buffers"]["action"][:, OWN].flatten()[: batch.count])
        obs, _, scores = batch.report(OWN)
        states.append((obs, batch.cars(own_first=True), batch.waypoints()[:, 0], scores))
    obs, cars, waypoints, scores = map(np.array, zip(*states, strict=True))
    circuits = [batch.circuit(race) for race in range(batch.count)]
    return Trajectories(obs, np.array(actions), cars, waypoints, scores, circuits)


def trace(agent: Agent, opponent: Agent | None = None, **options: Any) -> Trajectories:
    """The first race that `evaluate` runs with these arguments."""
    return record_trajectories(evaluation_schedule(agent, opponent, 1, **options))
