"""The agents of a comparison, by name."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.scripts import script_agent
from carrace_gym.evaluation.jobs import Entry
from carrace_gym.evaluation.scores import agent_name

Agents: TypeAlias = Mapping[str, AgentLike] | Iterable[AgentLike]


def named_entries(agents: Agents) -> dict[str, Entry]:
    """Take a dict from names to agents, or a list, whose entries then name themselves.

    Python files are not run yet.
    """
    if isinstance(agents, str | os.PathLike):
        raise TypeError(f"Give a list of agents, such as [{str(agents)!r}], or a dict of them.")
    pairs = agents.items() if isinstance(agents, Mapping) else [(agent_name(a), a) for a in agents]
    named: dict[str, Entry] = {}
    for name, agent in pairs:
        if str(name) in named:
            raise ValueError(f"Two agents are called {name!r}. Give each a name of its own.")
        source = script_agent(agent)
        if source and not Path(source.file).expanduser().is_file():
            raise FileNotFoundError(f"There is no Python file {source.file}.")
        named[str(name)] = source or load_agent(agent)
    if not named:
        raise ValueError("Give at least one agent.")
    return named


def named_agents(agents: Agents) -> dict[str, Agent]:
    return {name: load_agent(entry) for name, entry in named_entries(agents).items()}
