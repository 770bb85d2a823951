"""A Pareto front: a set of agents, each the best at some balance of the objectives."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import AGENT, agent_content, agent_from
from carrace_gym.arena.habits import Habits
from carrace_gym.arena.statistics import pareto_ranks
from carrace_gym.checks import look_up, names, real_number
from carrace_gym.evolve.aims import AIMS
from carrace_gym.formats import Format
from carrace_gym.storage import write_text

FRONT = Format("front", 1, ("objectives", "made", "members"))
FRONT_FILE = "front.json"
_FIGURES = ("score", "histo1", "histo2")


@dataclass(frozen=True)
class Member:
    """Its figures are from the races that picked it: its mean score, and its two errors."""

    agent: Controller
    score: float
    histo1: float
    histo2: float


@dataclass(frozen=True)
class Front:
    objectives: tuple[str, ...]
    members: tuple[Member, ...]  # the highest score first

    @property
    def histograms(self) -> list[str]:
        """The one that the front was evolved on, or both."""
        return [name for name in _FIGURES[1:] if name in self.objectives] or list(_FIGURES[1:])

    def error(self, member: Member) -> float:
        return float(sum(getattr(member, name) for name in self.histograms))

    def pick(self, choice: str | float) -> Controller:
        """ "best" score, most "human", or the nearest to a given score."""
        if isinstance(choice, str):
            measure = look_up(
                "choice", choice, {"best": lambda each: -each.score, "human": self.error}
            )
            return min(self.members, key=measure).agent
        score = real_number("A score to pick by", choice, 0)
        return min(self.members, key=lambda member: abs(member.score - score)).agent

    def save(self, path: Path) -> None:
        members: list[dict[str, Any]] = [
            {name: getattr(member, name) for name in _FIGURES}
            | agent_content(member.agent)
            | {"made": {}}
            for member in self.members
        ]
        made = self.members[0].agent.made
        write_text(
            path, FRONT.text({"objectives": self.objectives, "made": made, "members": members})
        )


def front_of(
    agents: Sequence[Controller], measured: Habits, target: Habits, objectives: Sequence[str]
) -> Front:
    """Those of the agents that no other dominates. `measured` has a row for each."""
    fitness = np.stack([AIMS[name](measured, target) for name in objectives], axis=1)
    figures = np.stack([measured.score, *measured.errors(target)], axis=1).tolist()
    ranks = pareto_ranks(-fitness)
    members = {
        tuple(figures[index]): Member(agent, *figures[index])  # equals count once
        for index, agent in enumerate(agents)
        if ranks[index] == 1
    }
    return Front(tuple(objectives), tuple(sorted(members.values(), key=lambda each: -each.score)))


def load_front(path: str | os.PathLike[str]) -> Front:
    """Take a front's file, or the folder of a run with several objectives."""
    file = Path(path) / FRONT_FILE if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise FileNotFoundError(
            f"There is no {file}. A finished run with several objectives has one."
        )
    content = FRONT.read(file)
    try:
        if not isinstance(content["members"], list) or not content["members"]:
            raise ValueError("it has no members.")
        members = tuple(_member(each, content["made"]) for each in content["members"])
        return Front(names("objectives", content["objectives"]), members)
    except ValueError as error:
        raise FRONT.refusal(file, error) from None


def _member(fields: Any, made: Any) -> Member:
    if not isinstance(fields, dict):
        raise ValueError("each member must be a JSON object.")
    agent = agent_from(AGENT.checked(AGENT.labelled(fields | {"made": made})))
    return Member(agent, *(real_number(name, fields.get(name), 0) for name in _FIGURES))
