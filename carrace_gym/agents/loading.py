"""Finding an agent by name, file or object."""

import copy
import dataclasses
import functools
import itertools
import os
import pkgutil
import reprlib
import sys
import warnings
from pathlib import Path
from typing import Any, cast

from carrace_gym.agents.compatibility import TrainedWith, layouts_of, trained_with
from carrace_gym.agents.compiling import as_controller
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.table import FAMILIES, SCRIPTED, make_family
from carrace_gym.agents.files import AGENT, read_agent
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.python.adapters import ClassAgent, FunctionAgent, ObjectAgent, PythonAgent
from carrace_gym.agents.python.scripts import ScriptAgent, ScriptGuard, script_agent
from carrace_gym.io import migrations
from carrace_gym.io.paths import built_in_name
from carrace_gym.runtime.plugins import find, run_script
from carrace_gym.sim.config import plain_options
from carrace_gym.sim.functions.behaviour import behaves_as_recorded, recorded
from carrace_gym.sim.functions.records import ENTRIES, CarFunction, stored_function
from carrace_gym.validation.checks import unknown
from carrace_gym.validation.settings import build, parse_setting

_BUNDLED = Path(__file__).parent / "bundled"

# Agents that are another agent's genome with other settings.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "shuffled": ("full", {"selection": "shuffled"}),
    "auc": ("full", {"selection": "auc"}),
    "adc": ("full", {"selection": "adc", "mutation_rate": 0.1}),
    # Not as the thesis prints them.
    "auc-carried": ("auc", {"starts_full": True, "carries": ["lead"]}),
    "adc-carried": ("adc", {"starts_full": True, "carries": ["lead"]}),
    "reverse": ("full", {"behaviours": ["reversing", "switch_compensation"], "speed_limit": 5}),
    "predictive-slow": ("heuristic", {"prediction": True, "speed_limit": 5}),
    "predictive-fast": ("heuristic", {"prediction": True, "speed_limit": 8, "stopping": True}),
    # A car cruises at its limit less its tolerance, which evolution has left at an arbitrary size.
    "ring-predictive-slow": (
        "ring-heuristic",
        {"prediction": True, "speed_limit": 5, "tolerance": 0},
    ),
    "ring-predictive-fast": ("ring-predictive-slow", {"speed_limit": 8, "stopping": True}),
}


def agent_names() -> list[str]:
    """List the built-in agents.

    Returns:
        The names of the scripted drivers, the bundled agents, and the variants of those.
    """
    return [*SCRIPTED, *_bundled_names(), *VARIANTS]


@functools.cache
def _bundled_names() -> list[str]:
    return sorted(file.stem for file in _BUNDLED.glob("*.json"))


def is_agent_name(name: str) -> bool:
    """Whether it is one of `agent_names`, with or without settings after a colon."""
    return migrations.agent_name(name).partition(":")[0] in agent_names()


def built_in(name: str) -> Controller:
    """The agent with one of `agent_names`, whatever files the working directory holds."""
    if name in SCRIPTED:
        return Controller(make_family(name))
    if name in VARIANTS:
        base, changes = VARIANTS[name]
        return _changed(built_in(base), changes)
    return read_agent(_BUNDLED / f"{name}.json")


def _changed(agent: Agent, changes: dict[str, Any]) -> Controller:
    if not isinstance(agent, Controller):
        raise ValueError(f"Only a Controller has settings to change, not a {type(agent).__name__}.")
    settings = dataclasses.asdict(agent.family) | changes
    kind = type(agent.family)
    if "family" in settings:
        kind = find("family", settings.pop("family"), FAMILIES)
    return Controller(build(kind, settings, kind.name), agent.genome, agent.made)


def _stated(agent: Any, settings: dict[str, Any]) -> Agent:
    twin: Any = copy.copy(agent)
    twin.made = agent.made | {"settings": {**agent.made.get("settings", {}), **settings}}
    if "frame_skip" in settings:
        twin.made.pop("doubt", None)
    if (observe := trained_with(twin).observe) and ENTRIES in settings:
        _warn_if_edited(observe, agent.made.get("settings", {}).get(ENTRIES))
        if layouts := layouts_of(twin):
            twin.made["settings"][ENTRIES] = recorded(observe, ENTRIES, layouts[0])
    return cast(Agent, twin)


def _warn_if_edited(observe: CarFunction, record: object) -> None:
    """The user has said which function to use, and may have meant to give the agent's own."""
    earlier = stored_function(record, ENTRIES)
    if earlier and not behaves_as_recorded(
        dataclasses.replace(observe, behaviour=earlier.behaviour), ENTRIES
    ):
        warnings.warn(
            f"observe={observe} gives other numbers than the {earlier} that this agent was made "
            "with.",
            stacklevel=4,
        )


def built_in_agent_name(agent: object) -> str | None:
    """The built-in name, with any settings, that `agent` stands for; or None."""
    return built_in_name("agent", agent, is_agent_name, _holds_an_agent)


def _holds_an_agent(path: Path) -> bool:
    if path.is_file():
        return AGENT.labels(path)
    return (path / "run.json").is_file() or (path / "agent.json").is_file()


def load_agent(agent: AgentLike, **settings: Any) -> Agent:
    """Make an agent of anything that can drive. Only a .py file runs any code.

    Args:
        agent: A built-in name, an agent file, a run's folder, a Stable-Baselines3 zip or model, a
            torch module, a function from `Readings` to an action, a class, an object with
            `predict`, or "alice.py" or "alice.py:name" for one of those in a Python file.
        settings: Changes to its family's settings. A name can carry them: "auc:learning_rate=0.2".
            `observe`, `frame_skip` and `pixels` say what any agent is to be raced with.

    Returns:
        An object with the `predict` of `Agent`.
    """
    if stated := {k: settings.pop(k) for k in TrainedWith._fields if k in settings}:
        return _stated(load_agent(agent, **settings), plain_options(stated))
    if settings:
        return _changed(load_agent(agent), settings)
    if isinstance(agent, Controller | PythonAgent):
        return agent
    if spelled := built_in_agent_name(agent):
        name, *changes = migrations.agent_name(spelled).split(":")
        parsed = (parse_setting(change).items() for change in changes)
        return load_agent(built_in(name), **dict(itertools.chain(*parsed)))
    if source := script_agent(agent):
        return _load_script(source)
    if isinstance(agent, str | os.PathLike):
        return _load_file(agent)
    return _adapted(agent)


def _adapted(code: object) -> Agent:
    if isinstance(code, Controller | PythonAgent):
        return code
    if isinstance(code, CarFunction) and code.is_compiled:
        return as_controller(code)
    if isinstance(code, type):
        return ClassAgent(code)
    if _is_instance(code, "stable_baselines3.common.base_class", "BaseAlgorithm"):
        return _from_learn("sb3_models:as_agent", code)
    if isinstance(code, Agent):
        return ObjectAgent(code)
    if _is_instance(code, "torch.nn", "Module"):
        return _from_learn("export:from_torch", code)
    if callable(code):
        return FunctionAgent(code)
    raise TypeError(
        "An agent is a name, a file, a function of Readings, or a class or an object with a "
        f"predict method, not {reprlib.repr(code)}."
    )


def _is_instance(value: object, module: str, name: str) -> bool:
    """Without importing the module: if nobody has, this is none of its objects."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _from_learn(function: str, source: object) -> Agent:
    # Named in a string, like an entry point, so that no other agent needs torch.
    return cast(Agent, pkgutil.resolve_name(f"carrace_gym.learn.{function}")(source))


def _load_script(source: ScriptAgent) -> Agent:
    script = run_script(source.file)
    guard = ScriptGuard(source)
    agent: Agent = guard(_adapted)(source.found_in(script))
    if isinstance(agent, PythonAgent):
        agent.name, agent.guard = str(source), guard
    return agent


def _load_file(name: str | os.PathLike[str]) -> Agent:
    path = Path(name).expanduser()
    if (path / "agent.json").is_file():  # a finished run's folder
        return read_agent(path / "agent.json")
    if path.is_file() and path.suffix.lower() == ".zip":
        return _from_learn("sb3_zips:read_zip", path)
    if path.suffix.lower() == ".ipynb":
        raise ValueError(f"{path} is a notebook. Save the agent's code as a .py file.")
    if path.is_file():
        return read_agent(path)
    if path.is_dir():
        raise FileNotFoundError(
            f"{path} is a folder with no agent.json. Has that run finished? If its agent is Python "
            "code, run_training(folder) gives it."
        )
    if path.suffix or len(path.parts) > 1 or not isinstance(name, str):
        raise FileNotFoundError(f"There is no agent file {path}.")
    raise unknown("agent", name, [*agent_names(), "or the path of an agent file"])
