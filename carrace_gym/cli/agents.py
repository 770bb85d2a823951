"""carrace agents"""

import dataclasses
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import agent_names, load_agent
from carrace_gym.arena.tables import Table
from carrace_gym.cli.output import AsJson, print_json, print_table


def _description(name: str) -> dict[str, Any]:
    agent = load_agent(name)
    assert isinstance(agent, Controller)  # as everything is that has a name or a file
    family = agent.family
    return {
        "name": name,
        "family": family.name,
        "settings": dataclasses.asdict(family),
        "genes": family.genes,
        "readings": [layout.name for layout in family.layouts],
        "made": agent.made,
    }


def command(*agents: str, as_json: AsJson = False) -> None:
    """List the built-in agents, or those given. With --json, show in full how each was made.

    Parameters
    ----------
    agents
        Names, agent files, runs' folders or Stable-Baselines3 zips.
    """
    described = [_description(name) for name in agents or agent_names()]
    if as_json:
        print_json(described)
        return
    rows = [
        [
            each["name"],
            each["family"],
            ", ".join(each["readings"]),
            f"{each['genes']:,}",
            str(each["made"].get("method", "")),
        ]
        for each in described
    ]
    print_table(Table("Agents", ["Agent", "Family", "Readings", "Genes", "Made by"], rows))
