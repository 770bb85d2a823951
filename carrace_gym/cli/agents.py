"""carrace agents"""

import dataclasses
from typing import Annotated, Any

from cyclopts import Parameter

from carrace_gym.agents.compatibility import layouts_of
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import agent_names, load_agent
from carrace_gym.cli.options import AsJson
from carrace_gym.cli.output import show
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports.tables import Table
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT, USUAL_LAYOUTS

# Those that a newcomer should know: where each races, and what it is.
_FIRST_AGENTS = {
    "champion": ("open field", "The best driver, trained by fast-ppo in a league"),
    "evolved": ("open field", "The best driver from evolution alone"),
    "ppo": ("open field", "Stable-Baselines3's PPO"),
    "behavior": ("open field", "The thesis's behaviour-based controller"),
    "humanlike": ("open field", "Uses the controls as the person in Tan's thesis did"),
    "combined": ("open field", "A script that leaves a lost waypoint to the other car"),
    "sensible": ("open field", "A script that keeps to a safe speed"),
    "greedy": ("open field", "A script at full throttle"),
    "racer": ("circuits", "A network from fast-ppo, helped by a script when it stalls"),
    "follower": ("circuits", "A script that keeps to the middle of the road"),
    "rival": ("both", "An opponent that matches your skill"),
    "random": ("both", "Any action, with equal chances"),
}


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
    built_in = agent_names() if lists_all else [] if agents else _FIRST_AGENTS
    described = [_description(name) for name in (*agents, *(BUILT_IN + each for each in built_in))]
    if not (agents or lists_all):
        rows = [[name, *about] for name, about in _FIRST_AGENTS.items()]
        note = f"carrace agents --all lists all {len(agent_names())}."
        header = ["Agent", "Races in", "What it is"]
        return show(as_json, described, Table("Agents", header, rows, note, numeric=False))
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
