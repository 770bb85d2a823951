"""Agent files: JSON that holds data only."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families import FAMILIES
from carrace_gym.checks import look_up, whole_number
from carrace_gym.settings import build
from carrace_gym.sim.observation import OBSERVATION_VERSION
from carrace_gym.storage import check_free, write_text

FORMAT = "carrace-gym agent"
FORMAT_VERSION = 1
LARGEST_FILE = 128 * 2**20  # bytes
_FIELDS = ("format_version", "env_version", "family", "settings", "made", "genome")


def save_agent(agent: Controller, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    if not isinstance(agent, Controller):
        raise TypeError(
            f"Only a Controller can be saved as an agent file, not a {type(agent).__name__}. "
            "carrace_gym.from_sb3(model) makes one of a Stable-Baselines3 model."
        )
    check_free(Path(path), overwrite)
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "env_version": OBSERVATION_VERSION,
        "family": agent.family.name,
        "settings": dataclasses.asdict(agent.family),
        "made": agent.made,
    }
    # The genome goes on one line, each gene in the fewest digits that give its float32 back.
    genes = ",".join(map(str, agent.genome))
    opening = json.dumps(header, indent=2, allow_nan=False).removesuffix("\n}")
    write_text(Path(path), f'{opening},\n  "genome": [{genes}]\n}}\n')


def read_agent(path: Path) -> Controller:
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path} is too large for an agent file (over {LARGEST_FILE >> 20} MiB).")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged or is no agent file: it is not whole JSON ({error})."
        ) from None
    try:
        return _agent_from(content)
    except ValueError as error:
        raise ValueError(f"Cannot load the agent file {path}: {error}") from None


def _agent_from(content: Any) -> Controller:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f'it lacks "format": "{FORMAT}".')
    version = whole_number("format_version", content.get("format_version"), least=1)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"its format version is {version}, and this carrace-gym reads up to {FORMAT_VERSION}. "
            "Upgrade carrace-gym."
        )
    if missing := [field for field in _FIELDS if field not in content]:
        raise ValueError(f"it lacks {', '.join(missing)}.")
    if content["env_version"] != OBSERVATION_VERSION:
        raise ValueError(
            f"it was made for env version {content['env_version']!r}, and these envs are "
            f"{OBSERVATION_VERSION!r}."
        )
    if not isinstance(content["made"], dict):
        raise ValueError('"made" must be a JSON object.')
    kind = look_up("family", content["family"], FAMILIES)
    return Controller(build(kind, content["settings"], kind.name), content["genome"], content["made"])
