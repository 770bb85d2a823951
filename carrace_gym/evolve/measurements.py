"""Racing some agents on the same races, and what is seen of them there."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.population import Member
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.evaluation.demonstrations import Demonstrations
from carrace_gym.evaluation.habits import (
    MOST_MEASURED_RACES,
    Habits,
    measure_behaviour,
    target_habits,
)
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.measures import over_races
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.sim.state.streams import Streams


def loaded_agents(agents: Sequence[AgentLike]) -> list[Agent]:
    if isinstance(agents, str) or not len(agents):
        raise ValueError("Give a Population, or a list of at least one agent.")
    return [load_agent(agent) for agent in agents]


def check_race_count(agents: int, opponents: int, races: int) -> None:
    if agents * opponents * races > MOST_MEASURED_RACES:
        raise ValueError(
            f"{agents:,} genomes, each with {races:,} races against {opponents} opponent(s), are "
            f"too many: at most {MOST_MEASURED_RACES:,} races are run at once."
        )


@functools.cache  # once in a process
def _advise(advice: str) -> None:
    logging.getLogger("carrace_gym").warning(advice)


def _advise_if_slow(agents: Sequence[Agent], schedule: Schedule) -> None:
    apart = [each for each in agents if type(each) is not Member and isinstance(each, PythonAgent)]
    if len(apart) > 1 or (apart and schedule.in_turn):
        _advise(
            "These agents are Python code that is called for each of them in turn, which is slow. "
            "To drive all in one call, give carrace_gym.Population(policy, parameters) in place "
            "of the list."
        )
    elif schedule.in_turn:
        _advise(
            "An opponent in Python makes these races run one at a time, which is slow. Pass it "
            "through carrace_gym.compiled, or give it a predict that takes a batch."
        )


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
    opponents: Sequence[Sequence[Agent | None]]  # in each row, an opponent for each agent
    seeds: Streams  # for each row of opponents, the races that every agent drives
    config: RaceConfig
    threads: int | None
    target: Habits = field(default_factory=target_habits)
    demonstrations: Demonstrations | None = None
    lenient: bool = False  # whether scores go through `leniently`

    @property
    def races(self) -> int:
        """Of an agent against an opponent."""
        return len(self.seeds) // len(self.opponents)

    @functools.cached_property
    def schedule(self) -> Schedule:
        """An agent's races lie side by side, so that its kernel drives several at a call."""
        races = range(self.races)
        schedule = Schedule(
            [agent for agent in self.agents for _ in races] * len(self.opponents),
            [opponent for row in self.opponents for opponent in row for _ in races],
            np.repeat(self.seeds.reshape(-1, 1, len(races)), len(self.agents), axis=1).flatten(),
            self.config,
        )
        _advise_if_slow(self.agents, schedule)
        return schedule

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
        """The same for the return."""
        parts = [each.returns for each in self.schedule.finished(self.threads, None)]
        return np.asarray(self._grouped(np.concatenate(parts)).mean(axis=(0, 2)))

    @functools.cached_property
    def measures(self) -> dict[str, Numbers]:
        """The score, the ten behaviour measures, and the return if the races have a reward."""
        each = {name: self._grouped(values) for name, values in self._measured[0].items()}
        if self.lenient:
            each["score"] = leniently(each["score"], each["progress"])
        means = {name: values.mean(axis=0) for name, values in over_races(each).items()}
        totals = [name for name in ("score", "return", "progress") if name in each]
        return means | {name: each[name].mean(axis=(0, 2)) for name in totals}

    @functools.cached_property
    def habits(self) -> Habits:
        return self._measured[1].reshape(-1, len(self.agents), self.races).mean((0, 2))

    @functools.cached_property
    def command_errors(self) -> tuple[Numbers, Numbers]:
        """The mean squared errors from the demonstrations, in steering and in the pedals."""
        if self.demonstrations is None:
            raise ValueError("steering_error and pedal_error need recordings to compare with.")
        return self.demonstrations.errors(self.agents, self.threads)
