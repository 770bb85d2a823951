"""How a driver behaves, and what it goes by: the analyses of Agapitos et al., section III."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.tree import Trees
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.habits import measure_behaviour
from carrace_gym.evaluation.scores import EvaluationOptions, evaluation_schedule
from carrace_gym.rollout.episodes import OpponentLike
from carrace_gym.rollout.rollout import Progress
from carrace_gym.rollout.trajectories import record_trajectories
from carrace_gym.sim.config import lists_options
from carrace_gym.sim.measures import MEASURES
from carrace_gym.stats.estimates import Estimate, estimate


@lists_options
def behaviour(
    agent: AgentLike,
    opponent: OpponentLike = None,
    races: int = 200,
    seed: int = 0,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[EvaluationOptions],
) -> dict[str, Estimate]:
    """The ten measures, over the races that `evaluate` runs with these arguments."""
    schedule = evaluation_schedule(agent, opponent, races, seed, **options)
    each, _ = measure_behaviour(schedule, threads, progress)
    spread = Estimate(float(each["progress"].std()), None, None, races)
    return {n: estimate(each[n], schedule.circuits) if n in each else spread for n in MEASURES}


@lists_options
def correlations(
    agent: AgentLike,
    opponent: OpponentLike = None,
    races: int = 50,
    seed: int = 0,
    **options: Unpack[EvaluationOptions],
) -> dict[str, dict[str, float | None]]:
    """Pearson's r of "drive" and "steer" with each reading, as a mean over races.

    Forward and right count as positive. A race in which either never changes is left out, and None
    means that all were.
    """
    schedule = evaluation_schedule(agent, opponent, races, seed, **options)
    races_driven = record_trajectories(schedule)
    obs = races_driven.observations[:-1].astype(np.float64)
    found = {}
    for command, values in zip(("drive", "steer"), np.divmod(races_driven.actions, 3), strict=True):
        centred = (values - values.mean(axis=0))[..., None] * (obs - obs.mean(axis=0))
        varied = (np.ptp(values, axis=0)[:, None] > 0) & (np.ptp(obs, axis=0) > 0)
        spread = np.where(varied, values.std(axis=0)[:, None] * obs.std(axis=0), 1)
        each = centred.mean(axis=0) / spread
        found[command] = {
            name: float(column[kept].mean()) if kept.any() else None
            for name, column, kept in zip(
                schedule.config.layout.entries, each.T, varied.T, strict=True
            )
        }
    return found


def sensor_use(agents: Iterable[AgentLike]) -> dict[str, float]:
    """How often a tree agent names each of its inputs, as a mean over the agents."""
    counts = []
    for agent in map(load_agent, agents):
        if not isinstance(agent, Controller) or not isinstance(agent.family, Trees):
            raise ValueError("Only agents of the tree family name the sensors that they use.")
        counts.append(agent.family.input_counts(agent.genome))
    inputs = dict.fromkeys(name for each in counts for name in each)
    return {name: float(np.mean([each.get(name, 0) for each in counts])) for name in inputs}
