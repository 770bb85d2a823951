"""Agent files: JSON that holds data only."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.table import FAMILIES
from carrace_gym.io import migrations
from carrace_gym.io.files import check_free, write_text
from carrace_gym.io.formats import Format
from carrace_gym.runtime.plugins import find
from carrace_gym.sim.functions.behaviour import fits, summary_of
from carrace_gym.sim.observation.field import OBSERVATION_VERSION
from carrace_gym.validation.settings import build

AGENT = Format("agent", version=2, fields=("env_version", "family", "settings", "made", "genome"))


def save_agent(agent: Controller, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write a compiled agent as JSON, which `load_agent` reads without running any code.

    Args:
        agent: A `Controller`, such as a run's result or that of `from_sb3`.
        path: The file to write.
        overwrite: Whether to replace a file that is there.
    """
    if not isinstance(agent, Controller):
        raise TypeError(
            f"Only a Controller can be saved as an agent file, not a {type(agent).__name__}. "
            "from_sb3(model) makes one of a Stable-Baselines3 model, and from_torch(module) of a "
            "plain network."
        )
    check_free(Path(path), overwrite)
    write_text(Path(path), AGENT.text(agent_content(agent)))


def agent_content(agent: Controller) -> dict[str, Any]:
    content = {
        "env_version": OBSERVATION_VERSION,
        "family": agent.family.name,
        "settings": dataclasses.asdict(agent.family),
        "made": agent.made,
        # Each gene in the fewest digits that give its float32 back.
        "genome": [float(str(gene)) for gene in agent.genome],
    }
    if not agent.family.is_built_in:
        content["behaviour"] = summary_of(lambda: agent.family.results([agent.genome]))
    return content


def read_agent(path: Path) -> Controller:
    content = AGENT.read(path)
    try:
        return agent_from(content)
    except ValueError as error:
        raise AGENT.refusal(path, error) from None


def agent_from(content: dict[str, Any]) -> Controller:
    if content["env_version"] != OBSERVATION_VERSION:
        raise ValueError(
            f"it was made for env version {content['env_version']!r}, and these envs are "
            f"{OBSERVATION_VERSION!r}."
        )
    if not isinstance(content["made"], dict):
        raise ValueError('"made" must be a JSON object.')
    kind = find("family", migrations.family_name(content["family"], content["settings"]), FAMILIES)
    family = build(kind, migrations.family_settings(kind.name, content["settings"]), kind.name)
    agent = Controller(family, content["genome"], content["made"])
    if "behaviour" in content and not fits(family.results([agent.genome]), content["behaviour"]):
        raise ValueError(
            f"its family {family.name} has been changed since, and this genome now drives "
            "otherwise. Give the family as it was. Or, to race the genome in the new one, make "
            "Controller(family, genome) from the file's genome."
        )
    return agent
