"""How cleanly an agent drives on circuits."""

from typing import Unpack

import numpy as np

from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.scores import EvaluationOptions, evaluation_schedule
from carrace_gym.rollout.episodes import OpponentLike
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL
from carrace_gym.sim.circuits.gates import WAYPOINT_SPACING

METRES_A_POINT = WAYPOINT_SPACING * METRES_A_PIXEL
_KM_A_POINT = METRES_A_POINT / 1000
_STUCK_STEPS, _STUCK_PROGRESS = 100, 1.0  # under 20 metres in five seconds


def driving(
    agent: AgentLike,
    opponent: OpponentLike,
    races: int,
    seed: int,
    threads: int | None = None,
    **options: Unpack[EvaluationOptions],
) -> dict[str, float]:
    """Its mean progress, wall contacts a km, and share of races in which it is ever stuck.

    It looks at every step, and so has no use for `threads`.
    """
    progress = []
    contacts = 0
    for rollout in evaluation_schedule(agent, opponent, races, seed, **options).started():
        steps = [rollout.car_progress[0]]
        for _ in range(rollout.config.steps):
            rollout.step()
            steps.append(rollout.car_progress[0])
        progress.append(np.array(steps))
        contacts += int(rollout.standings()["wall_contacts"].sum())
    so_far = np.hstack(progress)
    gains = so_far[_STUCK_STEPS:] - so_far[:-_STUCK_STEPS]
    return {
        "progress": float(so_far[-1].mean()),
        "contacts": contacts / float(so_far[-1].sum() * _KM_A_POINT),
        "stuck": float((gains < _STUCK_PROGRESS).any(axis=0).mean()),
    }
