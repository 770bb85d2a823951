"""Scoring a population by racing it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.family import Family
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.heats import Heats
from carrace_gym.arena.task import SELF, Task
from carrace_gym.checks import finite_array, whole_number
from carrace_gym.envs.races import draw_seats
from carrace_gym.sim.noise import noise_rows
from carrace_gym.sim.seeds import Purpose, race_seeds


class Objective:
    """An agent's fitness is its mean score over `races` races against each of `opponents`.

    Opponents are names, files, "solo", and "self" for co-evolution. All agents of one call meet
    the same races, in one compiled, threaded batch. Each call has new ones, which `evaluate` never
    uses.
    """

    def __init__(
        self,
        opponents: Sequence[str] = ("sensible", SELF),
        races: int = 5,
        seed: int = 0,
        *,
        env: str = "CarRace-v0",
        rules: str = "cec2007",
        threads: int | None = None,
    ) -> None:
        self._task = Task(env=env, rules=rules, opponents=tuple(opponents), seed=seed)
        self._fixed = self._task.fixed_opponents()
        self._races = whole_number("races", races, 1, 100_000)
        self._threads = threads
        self.calls = 0

    @property
    def races_an_agent(self) -> int:
        return self._races * len(self._task.opponents)

    def of_genomes(self, family: Family, genomes: ArrayLike) -> NDArray[np.float64]:
        """`genomes` has a row for each."""
        rows = finite_array("genomes", genomes, np.finfo(np.float64).max)
        if rows.ndim != 2:
            raise ValueError(f"genomes must have shape (n, {family.genes}), not {rows.shape}.")
        return self.of_agents([Controller(family, row) for row in rows])

    def of_agents(
        self, agents: Sequence[AgentLike], partners: Sequence[Agent] | None = None
    ) -> NDArray[np.float64]:
        """Takes any agents. "self" is one of `partners`, by default of the agents themselves."""
        loaded = [load_agent(agent) for agent in agents]
        partners = loaded if partners is None else partners
        random = np.random.default_rng([self._task.seed, self.calls, len(loaded)])
        rivals = [partners[index] for index in random.integers(len(partners), size=len(loaded))]
        opponents = [
            rivals if name == SELF else [self._fixed[name]] * len(loaded)
            for name in self._task.opponents
        ]
        first = self.calls * self.races_an_agent
        self.calls += 1
        return self._mean_scores(loaded, opponents, self._races, Purpose.TRAINING, first)

    def pick(self, agents: Sequence[Controller], races: int) -> Controller:
        """The best on races of their own, so that a lucky training score counts for nothing."""
        fixed = [self._fixed[name] for name in self._task.opponents if name != SELF]
        opponents = [[opponent] * len(agents) for opponent in fixed or [agents[0]]]
        scores = self._mean_scores(agents, opponents, races, Purpose.SELECTION, 0)
        return agents[int(scores.argmax())]

    def _mean_scores(
        self,
        agents: Sequence[Agent],
        opponents: Sequence[Sequence[Agent | None]],
        races: int,
        purpose: Purpose,
        first: int,
    ) -> NDArray[np.float64]:
        # An agent's races lie side by side, so that its kernel drives several at a call.
        shape = (len(opponents), len(agents), races)
        drawn = race_seeds(self._task.seed, len(opponents) * races, purpose, first)
        seeds = np.broadcast_to(drawn.reshape(-1, 1, races), shape).flatten()
        heats = Heats(
            [agent for _ in opponents for agent in agents for _ in range(races)],
            [opponent for row in opponents for opponent in row for _ in range(races)],
            seeds,
            draw_seats("random", seeds),
            self._task.game(),
            noise=noise_rows(self._task.noise(), len(seeds)),
        )
        means: NDArray[np.float64] = heats.run(self._threads)[0].reshape(shape).mean(axis=(0, 2))
        return means
