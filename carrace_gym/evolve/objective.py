"""Scoring a population by racing it."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.family import Family
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.evaluation.demonstrations import Demonstrations
from carrace_gym.evaluation.habits import Habits, target_habits
from carrace_gym.evolve.front import Front, Member, front_of
from carrace_gym.evolve.measurements import Measurements, check_race_count, loaded_agents
from carrace_gym.evolve.metrics import (
    COMMAND_ERRORS,
    HISTOGRAMS,
    METRICS,
    RETURN,
    SCORE,
    fitness_of,
    metric_named,
    parsed,
)
from carrace_gym.reports.conditions import SELF
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.functions.records import REWARD
from carrace_gym.sim.measures import MEASURES
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.sim.state.seeds import Purpose, race_seeds
from carrace_gym.validation.checks import checked, finite_array, whole_number


class Objective:
    """A fitness function. In each call, all agents drive the same new races, in one batch.

    Where walls cost points, a race with progress p and penalties c counts p (p / (p + c))², and
    not p - c, so that standing still is never the fittest.

    Args:
        opponents: Names, files, "solo", and "self" for co-evolution. By default a comparison's.
        races: For each agent and opponent.
        seed: Picks the races, which `evaluate` never uses.
        objectives: Metrics by name, each perhaps as "max:NAME" or "min:NAME". By default the
            score; or, with a `reward`, the return.
        target, demonstrations: What the histograms, and the errors of imitation, compare with.
        threads: By default one for each core.
        task: A run's settings of the race, such as `env`, `circuit` and `reward`, or a `config`.
            As in a run, each race draws its seat unless `seat` is given.
    """

    def __init__(
        self,
        opponents: Sequence[str] = (),
        races: int = 5,
        seed: int = 0,
        *,
        objectives: Sequence[str] | None = None,
        target: str | Mapping[str, Any] | Habits = "human",
        demonstrations: Demonstrations | None = None,
        threads: int | None = None,
        **task: Any,
    ) -> None:
        self._task = RunSettings.of(task | {"opponents": opponents, "seed": seed}, "objective")
        self._fixed = self._task.fixed_opponents()
        self._races = whole_number("races", races, 1, 100_000)
        usual = [RETURN if self._task.race["reward"] else SCORE]
        self._objectives = checked(
            "objectives", usual if objectives is None else objectives, tuple[str, ...]
        )
        if not self._objectives:
            raise ValueError(f"Give at least one of the objectives {', '.join(METRICS)}.")
        self._metrics = [parsed(objective)[1] for objective in self._objectives]
        # The reward within a whole `config` may be its id's, which the caller never chose.
        if task.get("reward") and RETURN not in self._metrics:
            raise ValueError(f"A reward counts only through the objective {RETURN!r}: add that.")
        self._demonstrations = demonstrations
        layout = self._task.config.layout
        if demonstrations is None and set(self._metrics) & set(COMMAND_ERRORS):
            raise ValueError("steering_error and pedal_error need recordings to compare with.")
        if demonstrations is not None and demonstrations.layout != layout:
            raise ValueError(
                f"The recordings have the observation of {demonstrations.layout}, and "
                f"these races that of {layout}."
            )
        self._target = target_habits(target)
        self._threads = threads
        self.calls = 0
        self.done = 0.0  # the fraction of a run that has passed

    @property
    def races_an_agent(self) -> int:
        return self._races * len(self._task.opponents)

    def of_genomes(self, family: Family, genomes: ArrayLike) -> Numbers:
        """From genomes (n, genes) to their fitness, (n,) or (n, objectives). Higher is better."""
        rows = finite_array("genomes", genomes, np.finfo(np.float64).max)
        if rows.ndim != 2:
            raise ValueError(f"genomes must have shape (n, {family.genes}), not {rows.shape}.")
        return self.of_agents([Controller(family, row) for row in rows])

    def of_agents(
        self, agents: Sequence[AgentLike], partners: Sequence[AgentLike] | None = None
    ) -> Numbers:
        """The fitness of a `Population`, or of a list of any agents.

        "self" is one of `partners`, by default of the agents themselves.
        """
        return self._fitness(self._next_races(agents, partners))

    def measures(
        self, agents: Sequence[AgentLike], partners: Sequence[AgentLike] | None = None
    ) -> dict[str, Numbers]:
        """As `of_agents`, but the true "score", the "return" and the ten behaviour measures.

        All are from the same races, and each has shape (n,).
        """
        measured = self._next_races(agents, partners)
        return dataclasses.replace(measured, config=self._with_reward(), lenient=False).measures

    def _next_races(
        self, agents: Sequence[AgentLike], partners: Sequence[AgentLike] | None
    ) -> Measurements:
        loaded = loaded_agents(agents)
        selves = loaded if partners is None else loaded_agents(partners)
        random = np.random.default_rng([self._task.seed, self.calls, len(loaded)])
        partners_drawn = [selves[index] for index in random.integers(len(selves), size=len(loaded))]
        opponents = [
            partners_drawn if name == SELF else [self._fixed[name]] * len(loaded)
            for name in self._task.opponents
        ]
        first = self.calls * self.races_an_agent
        self.calls += 1
        return self._measure(loaded, opponents, self._races, Purpose.TRAINING, first)

    def pick(self, agents: Sequence[Controller], races: int) -> Controller:
        """The best at the first objective on new races, so that past luck counts for nothing."""
        fitness = self._fitness(self._finals(agents, races)).reshape(len(agents), -1)
        return agents[int(fitness[:, 0].argmax())]

    def fresh_fitness(self, agents: Sequence[Controller], races: int, skip: int = 0) -> Numbers:
        """The fitness on evaluation races, which decide nothing: those after the first `skip`."""
        return self._fitness(self._finals(agents, races, Purpose.EVALUATION, skip))

    def metrics(
        self, agents: Sequence[Controller], races: int, names: Iterable[str]
    ) -> dict[str, Numbers]:
        """Each named metric of each agent, on new races."""
        measured = self._finals(agents, races)
        return {name: metric_named(name).measure(measured) for name in names}

    def front(self, agents: Sequence[Controller], races: int) -> Front:
        """The agents that no other dominates on new races."""
        kept = [SCORE, *MEASURES, *self._metrics]
        if not self._task.config.circuits:
            kept += HISTOGRAMS
        if self._demonstrations is not None:
            kept += COMMAND_ERRORS
        metrics = self.metrics(agents, races, kept)
        members = [
            Member(agent, {name: float(values[index]) for name, values in metrics.items()})
            for index, agent in enumerate(agents)
        ]
        return front_of(members, self._objectives)

    def _finals(
        self,
        agents: Sequence[Controller],
        races: int,
        purpose: Purpose = Purpose.SELECTION,
        skip: int = 0,
    ) -> Measurements:
        fixed = [self._fixed[name] for name in self._task.opponents if name != SELF]
        opponents = [[opponent] * len(agents) for opponent in fixed or [agents[0]]]
        return self._measure(agents, opponents, races, purpose, skip)

    def _fitness(self, measured: Measurements) -> Numbers:
        if self._objectives == (SCORE,):
            return measured.mean_scores()
        if self._objectives == (RETURN,):
            return measured.mean_returns()
        metrics = {name: metric_named(name).measure(measured) for name in self._metrics}
        fitness = fitness_of(metrics, self._objectives)
        return fitness if len(self._objectives) > 1 else fitness[:, 0]

    def _measure(
        self,
        agents: Sequence[Agent],
        opponents: Sequence[Sequence[Agent | None]],
        races: int,
        purpose: Purpose,
        first: int,
    ) -> Measurements:
        task = self._task
        check_race_count(len(agents), len(opponents), races)
        has_penalties = bool(task.config.circuits and task.config.wall_penalty)
        return Measurements(
            agents,
            opponents,
            race_seeds(task.seed, len(opponents) * races, purpose, first),
            self._with_reward() if RETURN in self._metrics else task.config,
            self._threads,
            self._target,
            self._demonstrations,
            lenient=has_penalties and purpose is Purpose.TRAINING,
        )

    def _with_reward(self) -> RaceConfig:
        config = self._task.config
        return config.changed(reward=self._task.reward_at(self.done) or config.function(REWARD))
