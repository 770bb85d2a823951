"""carrace agents"""

from typing import Annotated

from cyclopts import Parameter

from carrace_gym.agents.loading import agent_names
from carrace_gym.cli.options import AsJson
from carrace_gym.cli.output import show
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports.agent_tables import (
    FIRST_AGENTS,
    agent_table,
    description,
    first_agents_table,
)


def command(
    *agents: str,
    lists_all: Annotated[bool, Parameter(name="--all")] = False,
    as_json: AsJson = False,
) -> None:
    """List the main built-in agents, or those given. With --json, show in full how each was made.

    Args:
        agents: Names, agent files, run folders, Stable-Baselines3 zips or .py files.
        lists_all: List every built-in agent.
    """
    if agents or lists_all:
        built_in = [BUILT_IN + name for name in agent_names()] if lists_all else []
        described = [description(name) for name in (*agents, *built_in)]
        show(as_json, described, agent_table(described))
    else:
        show(as_json, [description(BUILT_IN + name) for name in FIRST_AGENTS], first_agents_table())
