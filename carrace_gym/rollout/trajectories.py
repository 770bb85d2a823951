"""Step-by-step records of a few races."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.rollout.rollout import Rollout
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.state.arrays import Scores
from carrace_gym.sim.state.blocks import OWN

_MOST_RECORDED_STEPS = 2_000_000  # over all the races


@dataclass(frozen=True)
class Trajectories:
    """The axes are the step and the race. All but `actions` also have the races' end."""

    observations: NDArray[np.float32]
    actions: NDArray[np.int32]
    cars: NDArray[np.float64]  # as the env's, but with the agent's car first
    waypoints: NDArray[np.float64]  # the current one
    scores: Scores
    running: NDArray[np.bool_]  # False after the flag or a crash, when the cars stand still
    circuits: list[Circuit | None]  # an entry a race


def record_trajectories(schedule: Schedule) -> Trajectories:
    if len(schedule.seeds) * schedule.config.steps > _MOST_RECORDED_STEPS:
        raise ValueError(
            f"At most {_MOST_RECORDED_STEPS:,} steps in all are recorded. Take fewer races."
        )
    parts = []
    circuits = []
    has_duels = False
    for rollout in schedule.started():
        parts.append(_arrays_of(rollout))
        circuits += rollout.circuits
        has_duels |= bool(rollout.duels.any())
    arrays = {name: np.concatenate([part[name] for part in parts], axis=1) for name in parts[0]}
    if not has_duels:  # beside duels, a race alone has rows of NaN for the other cars
        arrays["cars"] = arrays["cars"][:, :, :1].copy()
    return Trajectories(**arrays, circuits=circuits)


def _arrays_of(rollout: Rollout) -> dict[str, np.ndarray]:
    """Run its races, for the arrays of `Trajectories`."""
    rows: dict[str, list[np.ndarray]] = defaultdict(list)
    for step in range(rollout.config.steps + 1):
        if step:
            rollout.step()
            rows["actions"].append(rollout.actions[OWN])
        rows["observations"].append(rollout.observe())
        rows["cars"].append(rollout.states)
        rows["waypoints"].append(rollout.waypoints[:, 0])
        rows["scores"].append(rollout.car_scores[OWN])
        rows["running"].append(~rollout.over)
    return {name: np.array(each) for name, each in rows.items()}
