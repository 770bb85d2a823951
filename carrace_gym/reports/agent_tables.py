"""What agents are and how they were made, as plain data and as tables."""

import dataclasses
from collections.abc import Iterable

from carrace_gym.agents.compatibility import layouts_of
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import agent_names, load_agent
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports.tables import Column, Record, Table
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT, USUAL_LAYOUTS

# Those that a newcomer should know: where each races, and what it is.
FIRST_AGENTS = {
    "champion": ("open field", "The best scorer, trained by fast-ppo in a league"),
    "duelist": ("open field", "Trained to win, where champion is trained to score"),
    "evolved": ("open field", "The best driver from evolution alone"),
    "ppo": ("open field", "Stable-Baselines3's PPO"),
    "behavior": ("open field", "The thesis's behaviour-based controller"),
    "humanlike": ("open field", "Uses the controls as the person in Tan's thesis did"),
    "combined": ("open field", "A script that leaves a lost waypoint to the other car"),
    "sensible": ("open field", "A script that keeps to a safe speed"),
    "greedy": ("open field", "A script at full throttle"),
    "racer": ("circuits", "The best driver, trained by fast-ppo among cars and obstacles"),
    "follower": ("circuits", "A script that keeps to the middle of the road"),
    "rival": ("both", "An opponent that matches your skill"),
    "random": ("both", "Any action, with equal chances"),
}


def description(name: str) -> Record:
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


def first_agents_table() -> Table:
    rows = [[name, *about] for name, about in FIRST_AGENTS.items()]
    note = f"carrace agents --all lists all {len(agent_names())}."
    return Table("Agents", ["Agent", "Races in", "What it is"], rows, note, numeric=False)


def agent_table(descriptions: Iterable[Record]) -> Table:
    columns: dict[str, Column] = {
        "Agent": "{name}",
        "Family": "{family}",
        "Observation": lambda agent: ", ".join(agent["readings"]),
        "Genes": "{genes:,}",
        "Made by": lambda agent: str(agent["made"].get("method", "")),
    }
    return Table.of("Agents", descriptions, columns)
