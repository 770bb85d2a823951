"""Finding an agent by name, file or object."""

import os
import pkgutil
import reprlib
from pathlib import Path
from typing import cast

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families import SCRIPTED
from carrace_gym.agents.files import read_agent
from carrace_gym.agents.interface import Agent, AgentLike, FunctionAgent
from carrace_gym.checks import unknown

_BUNDLED = Path(__file__).parent / "bundled"


def agent_names() -> list[str]:
    """The scripted drivers, then the bundled agents."""
    return [*SCRIPTED, *sorted(file.stem for file in _BUNDLED.glob("*.json"))]


def load_agent(agent: AgentLike) -> Agent:
    """Take a name, an agent file, a run's folder, a Stable-Baselines3 zip, an object with
    `predict`, or a function from `Readings` to an action. Loading a file runs no code from it.
    """
    if isinstance(agent, str) and agent in SCRIPTED:
        return Controller(SCRIPTED[agent]())
    if isinstance(agent, str) and agent in agent_names():
        return read_agent(_BUNDLED / f"{agent}.json")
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
