"""An agent's driving habits, and the objectives that compare them with a target's."""

from typing import Unpack

import numpy as np

from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.habits import Habits, measure_behaviour
from carrace_gym.evaluation.scores import EvaluationOptions, evaluation_schedule
from carrace_gym.evolve.measurements import Measurements
from carrace_gym.evolve.metrics import Metric
from carrace_gym.rollout.episodes import OpponentLike
from carrace_gym.rollout.rollout import Progress
from carrace_gym.sim.config import lists_options
from carrace_gym.sim.state.arrays import Numbers

_ERROR_OF_A_POINT = 5000.0  # what missing the target's score by one point counts as


@lists_options
def habits(
    agent: AgentLike,
    races: int = 200,
    *,
    threads: int | None = None,
    opponent: OpponentLike = None,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[EvaluationOptions],
) -> Habits:
    """Count an agent's actions, as in section 6.3 of Tan's thesis.

    Args:
        agent, opponent, races, seed, threads, progress, options: As for `evaluate`.

    Returns:
        `score` (races,), `histo1` (races, 9) with the steps of each action, and `histo2`
        (races, 9, 9) with the times that each followed each, all scaled to 1000 steps.
    """
    return measure_behaviour(
        evaluation_schedule(agent, opponent, races, seed, **options), threads, progress
    )[1]


def _likeness(measured: Measurements) -> Numbers:
    missed = measured.habits.score - measured.target.score
    return np.asarray(
        np.add(*measured.habits.errors(measured.target)) + _ERROR_OF_A_POINT * missed**2
    )


HISTO1 = Metric(
    lambda measured: measured.habits.errors(measured.target)[0], "min", logarithmic=True
)
HISTO2 = Metric(
    lambda measured: measured.habits.errors(measured.target)[1], "min", logarithmic=True
)
LIKENESS = Metric(_likeness, "min", logarithmic=True)
