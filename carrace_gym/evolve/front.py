"""A Pareto front: a set of agents, each the best at some balance of the objectives."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import AGENT, agent_content, agent_from
from carrace_gym.evolve.metrics import (
    COMMAND_ERRORS,
    HISTOGRAMS,
    SCORE,
    fitness_of,
    metric_name,
    parsed,
)
from carrace_gym.io import migrations
from carrace_gym.io.files import write_text
from carrace_gym.io.formats import Format
from carrace_gym.reports.conditions import conditions_of_run, in_words
from carrace_gym.runs.inputs import located
from carrace_gym.sim.measures import MEASURES
from carrace_gym.stats.estimates import pareto_ranks
from carrace_gym.validation.checks import checked, real_number, unknown, whole_number

FRONT = Format("front", 3, ("objectives", "made", "members"))
FRONT_FILE = "front.json"
_LARGEST_FIGURE = 1e300


@dataclass(frozen=True)
class Member:
    """An agent of a front. `figures` has its metrics by name, from the races that picked it."""

    agent: Controller
    figures: Mapping[str, float]

    @property
    def score(self) -> float:
        return self.figures[SCORE]


@dataclass(frozen=True)
class Front:
    objectives: tuple[str, ...]
    members: tuple[Member, ...]  # the highest score first
    folder: Path | None = field(default=None, compare=False)  # in which its file was found

    @property
    def metric_names(self) -> list[str]:
        """The names of its objectives' metrics."""
        return list(dict.fromkeys(map(metric_name, self.objectives)))

    @property
    def shown(self) -> list[str]:
        """The metrics that tell its members apart: the score first, and then what it aimed at."""
        others = [name for name in self.metric_names if name != "progress"]
        if "likeness" in others:
            others += HISTOGRAMS
        return [name for name in dict.fromkeys([SCORE, *others]) if name in self.members[0].figures]

    @property
    def error_names(self) -> list[str]:
        """The errors of imitation that it was evolved on, or else all that it has."""
        known = [each for each in (*HISTOGRAMS, *COMMAND_ERRORS) if each in self.members[0].figures]
        return [name for name in known if name in self.metric_names] or known

    def error(self, member: Member) -> float:
        if not self.error_names:
            raise ValueError("This front was not compared with anyone's driving.")
        return float(sum(member.figures[name] for name in self.error_names))

    @property
    def note(self) -> str:
        """Where its members' metrics come from, as the note under a table."""
        settings = self.members[0].agent.made.get("settings") or {}
        met = " ".join(map(str, settings.get("opponents", ())))
        how = f" ({in_words(conditions_of_run(settings))}, opponents {met})" if settings else ""
        return f"From the races that picked the members{how}; carrace analyse gives fresh ones."

    def settings_of(self, member: Member) -> dict[str, Any]:
        """The settings of a member's run, leading to the files that the run began with."""
        made = member.agent.made
        if not made.get("settings"):
            raise ValueError("This front does not say under what conditions it was evolved.")
        return located(made["settings"], made.get("inputs", {}), self.folder)

    def share(self, score: float) -> float:
        """The `keep` that asks for this score, or for the best if none reaches it."""
        best = self.members[0].score
        return max(score / best, 0.0) if best > max(score, 0) else 1.0

    def competent(self, keep: float) -> list[Member]:
        """The members that have at least the share `keep` of the best score."""
        best = self.members[0].score
        least = best - (1 - real_number("keep", keep, 0, 1)) * abs(best) if keep else -np.inf
        return [member for member in self.members if member.score >= least]

    def pick(self, choice: str | float, keep: float = 0.0) -> Controller:
        """The "best" score, the most "human", the best at an objective, or the nearest to a score.

        It is one of those that `keep` a share of the best score.
        """
        members = self.competent(keep)
        if not isinstance(choice, str):
            score = real_number("A score to pick by", choice, 0)
            return min(members, key=lambda member: abs(member.score - score)).agent
        if choice in ("best", "human"):
            return (members[0] if choice == "best" else min(members, key=self.error)).agent
        if metric_name(choice) not in members[0].figures:
            raise unknown("choice", choice, ["best", "human", *members[0].figures])
        sign, name = parsed(choice)
        return max(members, key=lambda member: sign * member.figures[name]).agent

    def unlike(self, count: int, keep: float = 0.5) -> list[Member]:
        """The highest scorer, and then each time the member that is least like any so far.

        Likeness is distance over the behaviour measures, each in units of its spread.
        """
        members = self.competent(keep)
        if whole_number("count", count, least=1) > len(members):
            raise ValueError(
                f"Only {len(members)} member(s) keep {keep:.0%} of the best score, not {count}. "
                "Ask for fewer, or lower keep."
            )
        # The tenth measure repeats the ninth.
        known = [name for name in list(MEASURES)[:-1] if name in members[0].figures]
        table = np.array(
            [[each.figures[name] for name in known or each.figures] for each in members]
        )
        table = table / np.where(table.std(axis=0) > 0, table.std(axis=0), 1)
        chosen = [0]
        gaps = np.full(len(members), np.inf)
        while len(chosen) < count:
            gaps = np.minimum(gaps, np.linalg.norm(table - table[chosen[-1]], axis=1))
            gaps[chosen] = -1
            chosen.append(int(gaps.argmax()))
        return [members[index] for index in chosen]

    def save(self, path: Path) -> None:
        made = self.members[0].agent.made
        members = [
            {"figures": member.figures}
            | agent_content(member.agent)
            | {"made": {} if member.agent.made == made else member.agent.made}
            for member in self.members
        ]
        write_text(
            path, FRONT.text({"objectives": self.objectives, "made": made, "members": members})
        )


def front_of(members: Sequence[Member], objectives: Sequence[str]) -> Front:
    """The front of the members that no other dominates. Equal members count once."""
    fitness = np.array([fitness_of(member.figures, objectives) for member in members])
    best = {
        tuple(member.figures.values()): member
        for member, rank in zip(members, pareto_ranks(-fitness), strict=True)
        if rank == 1
    }
    return Front(tuple(objectives), tuple(sorted(best.values(), key=lambda each: -each.score)))


def holds_front(path: Path) -> bool:
    return (path / FRONT_FILE).is_file() or (path.is_file() and FRONT.labels(path))


def load_front(path: str | os.PathLike[str]) -> Front:
    """Read a Pareto front.

    Args:
        path: A front's file, or the folder of a run with several objectives.

    Returns:
        Its `members`, the highest score first, each an `agent` with its `figures`. See `pick`.
    """
    file = Path(path) / FRONT_FILE if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise FileNotFoundError(
            f"There is no {file}. A finished run with several objectives has one."
        )
    content = FRONT.read(file)
    try:
        if not isinstance(content["members"], list) or not content["members"]:
            raise ValueError("it has no members.")
        members = tuple(_member(each, content) for each in content["members"])
        if any(each.figures.keys() != members[0].figures.keys() for each in members):
            raise ValueError("its members do not all have the same figures.")
        return Front(
            checked("objectives", content["objectives"], tuple[str, ...]), members, file.parent
        )
    except ValueError as error:
        raise FRONT.refusal(file, error) from None


def _member(fields: Any, front: Mapping[str, Any]) -> Member:
    if not isinstance(fields, dict):
        raise ValueError("each member must be a JSON object.")
    made = {"made": fields.get("made") or front["made"]}
    agent = agent_from(AGENT.checked(AGENT.labelled(fields | made)))
    figures = migrations.front_figures(fields, front["format_version"])
    if not isinstance(figures, dict) or SCORE not in figures:
        raise ValueError("each member needs figures, with its score among them.")
    return Member(agent, {k: real_number(k, v, -_LARGEST_FIGURE) for k, v in figures.items()})
