"""How a driver behaves, and what it goes by: the analyses of Agapitos et al., section III."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.habits import measure_behaviour
from carrace_gym.evaluation.scores import EvaluationOptions, evaluation_schedule
from carrace_gym.papers.diversity.family import Trees
from carrace_gym.rollout.episodes import OpponentLike
from carrace_gym.rollout.rollout import Progress
from carrace_gym.rollout.trajectories import record_trajectories
from carrace_gym.sim.config import lists_options
from carrace_gym.sim.measures import MEASURES
from carrace_gym.sim.state.arrays import Numbers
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
    """Measure how an agent drives, by the ten behaviour measures of Agapitos et al.

    Args:
        agent, opponent, races, seed, threads, progress, options: As for `evaluate`.

    Returns:
        Each measure's mean a race, with its 95% interval. Speeds are pixels a step, proximity is
        in pixels, and changes and collisions count steps.
    """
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
    """Correlate an agent's steering and pedals with each entry of its observation.

    Args:
        agent, opponent, races, seed, options: As for `evaluate`.

    Returns:
        For "drive" and for "steer", Pearson's r with each entry, as a mean over the races in which
        both changed, or None if there were none. Forward and right count as positive.
    """
    schedule = evaluation_schedule(agent, opponent, races, seed, **options)
    races_driven = record_trajectories(schedule)
    obs = races_driven.observations[:-1].astype(np.float64)
    found = {}
    running = races_driven.running[:-1, :, None]

    def centred(values: Numbers) -> Numbers:
        from_first = (values - values[0]) * running  # so that what never changes is exactly 0
        return np.asarray((from_first - from_first.mean(axis=0, where=running)) * running)

    seen = centred(obs)
    for command, values in zip(("drive", "steer"), np.divmod(races_driven.actions, 3), strict=True):
        chosen = centred(values[..., None].astype(np.float64))
        spread = np.sqrt((chosen**2).sum(axis=0) * (seen**2).sum(axis=0))
        varied = spread > 0
        each = (chosen * seen).sum(axis=0) / np.where(varied, spread, 1)
        found[command] = {
            name: float(column[kept].mean()) if kept.any() else None
            for name, column, kept in zip(
                schedule.config.layout.entries, each.T, varied.T, strict=True
            )
        }
    return found


def sensor_use(agents: Iterable[AgentLike]) -> dict[str, float]:
    """Count how often expression trees name each of their inputs.

    Args:
        agents: Agents of the family `tree`.

    Returns:
        The mean count over the agents, by input.
    """
    counts = []
    for agent in map(load_agent, agents):
        if not isinstance(agent, Controller) or not isinstance(agent.family, Trees):
            raise ValueError("Only agents of the tree family name the sensors that they use.")
        counts.append(agent.family.input_counts(agent.genome))
    inputs = dict.fromkeys(name for each in counts for name in each)
    return {name: float(np.mean([each.get(name, 0) for each in counts])) for name in inputs}
