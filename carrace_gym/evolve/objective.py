"""Scoring a population by racing it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.family import Family
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.habits import Habits, Numbers, habits_in, target_habits
from carrace_gym.arena.heats import Heats
from carrace_gym.arena.task import SELF, Task
from carrace_gym.checks import finite_array, look_up, names, whole_number
from carrace_gym.envs.races import draw_seats
from carrace_gym.evolve.aims import AIMS, SCORE
from carrace_gym.evolve.front import Front, front_of
from carrace_gym.settings import build
from carrace_gym.sim.noise import noise_rows
from carrace_gym.sim.seeds import Purpose, race_seeds


class Objective:
    """An agent's fitness, from `races` races against each of `opponents`. Higher is better.

    Opponents are names, files, "solo", and "self" for co-evolution. All agents of one call meet
    the same races, in one compiled, threaded batch. Each call has new ones, which `evaluate` never
    uses. With several `objectives`, a fitness is a row. `task` takes a run's `env`, `rules`,
    `track`, `reaction_delay` and `key_hold`.
    """

    def __init__(
        self,
        opponents: Sequence[str] = ("sensible", SELF),
        races: int = 5,
        seed: int = 0,
        *,
        objectives: Sequence[str] = (SCORE,),
        target: str | Mapping[str, Any] | Habits = "human",
        threads: int | None = None,
        **task: Any,
    ) -> None:
        self._task = build(Task, task | {"opponents": opponents, "seed": seed}, "objective")
        self._fixed = self._task.fixed_opponents()
        self._waypoints = self._task.waypoints()
        self._races = whole_number("races", races, 1, 100_000)
        self._objectives = names("objectives", objectives)
        if not self._objectives:
            raise ValueError(f"Give at least one of the objectives {', '.join(AIMS)}.")
        self._aims = [look_up("objective", name, AIMS) for name in self._objectives]
        self._target = target_habits(target)
        self._threads = threads
        self.calls = 0

    @property
    def races_an_agent(self) -> int:
        return self._races * len(self._task.opponents)

    def of_genomes(self, family: Family, genomes: ArrayLike) -> Numbers:
        """`genomes` has a row for each."""
        rows = finite_array("genomes", genomes, np.finfo(np.float64).max)
        if rows.ndim != 2:
            raise ValueError(f"genomes must have shape (n, {family.genes}), not {rows.shape}.")
        return self.of_agents([Controller(family, row) for row in rows])

    def of_agents(
        self, agents: Sequence[AgentLike], partners: Sequence[Agent] | None = None
    ) -> Numbers:
        """Takes any agents. "self" is one of `partners`, by default of the agents themselves."""
        loaded = [load_agent(agent) for agent in agents]
        if not loaded:
            raise ValueError("Give at least one agent.")
        partners = loaded if partners is None else partners
        random = np.random.default_rng([self._task.seed, self.calls, len(loaded)])
        rivals = [partners[index] for index in random.integers(len(partners), size=len(loaded))]
        opponents = [
            rivals if name == SELF else [self._fixed[name]] * len(loaded)
            for name in self._task.opponents
        ]
        first = self.calls * self.races_an_agent
        self.calls += 1
        heats = self._heats(loaded, opponents, self._races, Purpose.TRAINING, first)
        return self._fitness(heats, (len(opponents), len(loaded), self._races))

    def pick(self, agents: Sequence[Controller], races: int) -> Controller:
        """The best at the first objective on new races, so that past luck counts for nothing."""
        fitness = self._fitness(*self._finals(agents, races)).reshape(len(agents), -1)
        return agents[int(fitness[:, 0].argmax())]

    def front(self, agents: Sequence[Controller], races: int) -> Front:
        """Those that no other dominates, likewise."""
        measured = self._habits(*self._finals(agents, races))
        return front_of(agents, measured, self._target, self._objectives)

    def _finals(self, agents: Sequence[Controller], races: int) -> tuple[Heats, tuple[int, ...]]:
        fixed = [self._fixed[name] for name in self._task.opponents if name != SELF]
        opponents = [[opponent] * len(agents) for opponent in fixed or [agents[0]]]
        heats = self._heats(agents, opponents, races, Purpose.SELECTION, 0)
        return heats, (len(opponents), len(agents), races)

    def _habits(self, heats: Heats, shape: tuple[int, ...]) -> Habits:
        return habits_in(heats, self._threads).reshape(*shape).mean((0, 2))

    def _fitness(self, heats: Heats, shape: tuple[int, ...]) -> Numbers:
        if self._objectives == (SCORE,):  # no need to count actions
            return np.array(heats.run(self._threads)[0].reshape(shape).mean(axis=(0, 2)))
        measured = self._habits(heats, shape)
        columns = [aim(measured, self._target) for aim in self._aims]
        return np.stack(columns, axis=1) if len(columns) > 1 else columns[0]

    def _heats(
        self,
        agents: Sequence[Agent],
        opponents: Sequence[Sequence[Agent | None]],
        races: int,
        purpose: Purpose,
        first: int,
    ) -> Heats:
        # An agent's races lie side by side, so that its kernel drives several at a call.
        drawn = race_seeds(self._task.seed, len(opponents) * races, purpose, first)
        seeds = np.repeat(drawn.reshape(-1, 1, races), len(agents), axis=1).flatten()
        return Heats(
            [agent for _ in opponents for agent in agents for _ in range(races)],
            [opponent for row in opponents for opponent in row for _ in range(races)],
            seeds,
            draw_seats("random", seeds),
            self._task.game(),
            noise=noise_rows(self._task.noise(), len(seeds)),
            waypoints=self._waypoints,
        )
