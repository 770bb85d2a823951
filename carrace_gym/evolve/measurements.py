"""What is seen of some agents in their races."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.evaluation.demonstrations import Demonstrations
from carrace_gym.evaluation.habits import Habits, measure_behaviour
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.sim.measures import over_races
from carrace_gym.sim.state.arrays import Numbers


def leniently(scores: Numbers, progress: Numbers) -> Numbers:
    """The progress, cut by a factor for the penalties, which thus never outweigh it.

    Early drivers all hit walls. By the true score, one that stands still would beat them all.
    Without the square, some runs end by bouncing from wall to wall.
    """
    penalties = progress - scores
    gained = progress.clip(0)
    return np.where(
        progress > 0, gained * (gained / (gained + penalties).clip(1e-9)) ** 2, progress
    )


@dataclass(frozen=True, eq=False)
class Measurements:
    """Every array has an entry an agent. Nothing is worked out until it is asked for."""

    agents: Sequence[Agent]
    schedule: Schedule  # opponent by opponent, and within that agent by agent
    races: int  # of an agent against an opponent
    target: Habits
    demonstrations: Demonstrations | None
    threads: int | None
    lenient: bool = False  # whether scores go through `leniently`

    @functools.cached_property
    def _measured(self) -> tuple[dict[str, Numbers], Habits]:
        return measure_behaviour(self.schedule, self.threads)

    def _grouped(self, values: Numbers) -> Numbers:
        return values.reshape(-1, len(self.agents), self.races)

    def mean_scores(self) -> Numbers:
        """The mean score, without the cost of counting anything else."""
        parts = [
            leniently(each.car_scores[0], each.car_progress[0]) if self.lenient else each.scores[0]
            for each in self.schedule.finished(self.threads, None)
        ]
        return np.asarray(self._grouped(np.concatenate(parts)).mean(axis=(0, 2)))

    def mean_returns(self) -> Numbers:
        parts = [each.returns for each in self.schedule.finished(self.threads, None)]
        return np.asarray(self._grouped(np.concatenate(parts)).mean(axis=(0, 2)))

    @functools.cached_property
    def measures(self) -> dict[str, Numbers]:
        """The score, and the ten behaviour measures."""
        each = {name: self._grouped(values) for name, values in self._measured[0].items()}
        if self.lenient:
            each["score"] = leniently(each["score"], each["progress"])
        means = {name: values.mean(axis=0) for name, values in over_races(each).items()}
        return means | {name: each[name].mean(axis=(0, 2)) for name in ("score", "progress")}

    @functools.cached_property
    def habits(self) -> Habits:
        return self._measured[1].reshape(-1, len(self.agents), self.races).mean((0, 2))

    @functools.cached_property
    def command_errors(self) -> tuple[Numbers, Numbers]:
        """The mean squared errors from the demonstrations, in steering and in the pedals."""
        if self.demonstrations is None:
            raise ValueError("steering_error and pedal_error need recordings to compare with.")
        return self.demonstrations.errors(self.agents, self.threads)
