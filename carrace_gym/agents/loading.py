"""Finding an agent by name, file or object."""

import dataclasses
import itertools
import os
import pkgutil
import reprlib
from pathlib import Path
from typing import Any, cast

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families import SCRIPTED, make_family
from carrace_gym.agents.files import read_agent
from carrace_gym.agents.interface import Agent, AgentLike, FunctionAgent
from carrace_gym.checks import unknown
from carrace_gym.settings import parse_setting

_BUNDLED = Path(__file__).parent / "bundled"

# Agents that are another agent's genome with other settings.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "shuffled": ("full", {"selection": "shuffled"}),
    "auc": ("full", {"selection": "auc"}),
    "adc": ("full", {"selection": "adc", "mutation_rate": 0.1}),
    "reverse": ("full", {"behaviours": ["reversing", "switch_compensation"], "speed_limit": 5}),
    "predictive-slow": ("heuristic", {"prediction": True, "speed_limit": 5}),
    "predictive-fast": ("heuristic", {"prediction": True, "speed_limit": 8, "stopping": True}),
    "rival": ("champion", {"family": "matching"}),
    "synthetic-careful": ("follower", {"pace": 0.75, "slack": 0.08}),
    "synthetic-aggressive": ("follower", {"pace": 1.25}),
}


def agent_names() -> list[str]:
    """The scripted drivers, the bundled agents, and the variants of those."""
    return [*SCRIPTED, *sorted(file.stem for file in _BUNDLED.glob("*.json")), *VARIANTS]


def _built_in(name: str) -> Controller:
    if name in SCRIPTED:
        return Controller(SCRIPTED[name]())
    if name in VARIANTS:
        base, changes = VARIANTS[name]
        return _changed(_built_in(base), changes)
    return read_agent(_BUNDLED / f"{name}.json")


def _changed(agent: Agent, changes: dict[str, Any]) -> Controller:
    if not isinstance(agent, Controller):
        raise ValueError(f"Only a Controller has settings to change, not a {type(agent).__name__}.")
    settings = dataclasses.asdict(agent.family) | changes
    family = make_family(settings.pop("family", agent.family.name), **settings)
    return Controller(family, agent.genome, agent.made)


def load_agent(agent: AgentLike, **settings: Any) -> Agent:
    """Take a name, an agent file, a run's folder, a Stable-Baselines3 zip, an object with
    `predict`, or a function from `Readings` to an action. Loading a file runs no code from it.

    `settings` change those of the agent's family. A name can carry them: "auc:learning_rate=0.2".
    """
    if settings:
        return _changed(load_agent(agent), settings)
    if isinstance(agent, str):
        name, *changes = agent.split(":")
        if name in agent_names():
            parsed = (parse_setting(change).items() for change in changes)
            return load_agent(_built_in(name), **dict(itertools.chain(*parsed)))
    if isinstance(agent, str | os.PathLike):
        return _load_file(agent)
    if isinstance(agent, type):
        raise TypeError(f"{agent.__name__} is a class; pass an instance of it as the agent.")
    if isinstance(agent, Agent):
        return agent
    if callable(agent):
        return FunctionAgent(agent)
    raise TypeError(
        "An agent is a name, a file, an object with a predict method or a function of Readings, "
        f"not {reprlib.repr(agent)}."
    )


def _load_file(name: str | os.PathLike[str]) -> Agent:
    path = Path(name).expanduser()
    if (path / "agent.json").is_file():  # a finished run's folder
        return read_agent(path / "agent.json")
    if path.is_file() and path.suffix.lower() == ".zip":
        # Named in a string, like an entry point, so that no other agent needs torch.
        return cast(Agent, pkgutil.resolve_name("carrace_gym.learn.export:read_zip")(path))
    if path.is_file():
        return read_agent(path)
    if path.is_dir():
        raise FileNotFoundError(f"{path} is a folder with no agent.json. Has that run finished?")
    if path.suffix or len(path.parts) > 1 or not isinstance(name, str):
        raise FileNotFoundError(f"There is no agent file {path}.")
    raise unknown("agent", name, [*agent_names(), "or the path of an agent file"])
