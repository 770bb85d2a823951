"""Several agents on the same races: alone, and against scripted drivers."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.evaluation import Evaluation, evaluate
from carrace_gym.arena.heats import Progress
from carrace_gym.arena.statistics import Estimate, estimate
from carrace_gym.sim.circuits.catalogue import CircuitLike, load_circuit

# The competition's three settings, each with its opponent.
SETTINGS = {"solo": None, "sensible": "sensible", "combined": "combined"}
CIRCUIT_SETTINGS = {"solo": None, "follower": "follower"}
ALL_SETTINGS = SETTINGS | CIRCUIT_SETTINGS

Entrants: TypeAlias = Mapping[str, AgentLike] | Iterable[AgentLike]


def settings_on(circuit: object) -> dict[str, str | None]:
    return SETTINGS if circuit is None else CIRCUIT_SETTINGS


def named_agents(agents: Entrants) -> dict[str, Agent]:
    """Take a dict from names to agents, or a list, whose entries then name themselves."""
    if isinstance(agents, str | os.PathLike):
        raise TypeError(f"Give a list of agents, such as [{str(agents)!r}], or a dict of them.")
    pairs = agents.items() if isinstance(agents, Mapping) else [(agent_name(a), a) for a in agents]
    named: dict[str, Agent] = {}
    for name, agent in pairs:
        if name in named:
            raise ValueError(f"Two agents are called {name!r}. Give each a name of its own.")
        named[str(name)] = load_agent(agent)
    if not named:
        raise ValueError("Give at least one agent.")
    return named


def agent_name(agent: AgentLike) -> str:
    if isinstance(agent, str | os.PathLike):
        return str(agent)
    return getattr(agent, "__name__", type(agent).__name__)


@dataclass(frozen=True)
class Standing:
    """One agent's races in each setting."""

    name: str
    results: Mapping[str, Evaluation]

    @property
    def race_means(self) -> NDArray[np.float64]:
        """The settings share their seeds, so a seed's races make one sample."""
        means: NDArray[np.float64] = np.mean(
            [each.scores for each in self.results.values()], axis=0
        )
        return means

    @property
    def competition_score(self) -> Estimate:
        return estimate(self.race_means)

    def __repr__(self) -> str:
        scores = ", ".join(f"{setting} {each.score}" for setting, each in self.results.items())
        return f"<{self.name}: {scores}; CompetitionScore {self.competition_score}>"


def compare(
    agents: Entrants,
    races: int = 500,
    seed: int = 0,
    rules: str = "cec2007",
    threads: int | None = None,
    *,
    progress: Progress | None = None,
    **env_options: Any,
) -> list[Standing]:
    """Race every agent on the same seeds. The best CompetitionScore comes first.

    `env_options` are those of `evaluate`. On a `circuit`, the one opponent is `follower`.
    """
    options = {"progress": progress, **env_options}
    standings = [
        Standing(
            name,
            {
                setting: evaluate(agent, opponent, races, seed, rules, threads, **options)
                for setting, opponent in settings_on(env_options.get("circuit")).items()
            },
        )
        for name, agent in named_agents(agents).items()
    ]
    return sorted(standings, key=lambda standing: -standing.race_means.mean())


def cross_scores(
    agents: Entrants, circuits: Iterable[CircuitLike], **options: Any
) -> dict[str, list[Estimate]]:
    """Each agent's progress on each circuit. `options` are those of `evaluate`."""
    loaded = [load_circuit(circuit) for circuit in circuits]
    return {
        name: [evaluate(agent, circuit=circuit, **options).score for circuit in loaded]
        for name, agent in named_agents(agents).items()
    }
