"""carrace agents"""

import dataclasses
from typing import Any

from carrace_gym.agents.compatibility import layouts_of
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import agent_names, load_agent
from carrace_gym.cli.options import AsJson
from carrace_gym.cli.output import show
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports.tables import Table
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT, USUAL_LAYOUTS


def _description(name: str) -> dict[str, Any]:
    agent = load_agent(name)
    name = name.removeprefix(BUILT_IN)
    if not isinstance(agent, Controller):
        readings = [each.name for each in layouts_of(agent) or USUAL_LAYOUTS]
        made = getattr(agent, "made", {})
        return {"name": name, "family": "Python", "genes": 0, "readings": readings, "made": made}
    family = agent.family
    return {
        "name": name,
        "family": family.name,
        "settings": dataclasses.asdict(family),
        "genes": family.genes,
        "readings": [layout.name for layout in family.layouts if layout is not ANY_CIRCUIT],
        "made": agent.made,
    }


def command(*agents: str, as_json: AsJson = False) -> None:
    """List the built-in agents, or those given. With --json, show in full how each was made.

    Args:
        agents: Names, agent files, runs' folders, Stable-Baselines3 zips or .py files.
    """
    described = [
        _description(name) for name in agents or [BUILT_IN + each for each in agent_names()]
    ]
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
    show(
        as_json,
        described,
        Table("Agents", ["Agent", "Family", "Observation", "Genes", "Made by"], rows),
    )
