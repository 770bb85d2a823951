"""What came of a run, and its file."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import AGENT, agent_from
from carrace_gym.benchmarking.budget import Budget, Division
from carrace_gym.io.files import write_text
from carrace_gym.io.formats import Format

# Version 1 has the fields up to `is_stored`.
OUTCOME = Format("benchmark run", 2, ("method", "task", "budget", "seed"))


@dataclass(frozen=True)
class Outcome:
    """What came of a run. One that failed has an `error`, and no score."""

    method: str
    task: str
    budget: Budget
    seed: int
    score: float | None = None
    steps: int = 0
    seconds: float = 0.0  # of CPU time, as on the reference machine
    yardstick: float | None = None  # that of the machine which ran it
    error: str | None = None
    curve: list[tuple[float, float]] = field(default_factory=list)  # (fraction spent, score)
    clip: dict[str, Any] | None = field(default=None, repr=False)
    is_stored: bool = False  # whether it came with the package
    division: Division = "open"
    used: list[str] = field(default_factory=list)  # what the raw division forbids
    decision_seconds: float | None = None  # as on the reference machine
    figures: dict[str, float | None] = field(default_factory=dict)  # as reported, if finite
    arrays: dict[str, list[Any]] = field(default_factory=dict, repr=False)  # likewise
    agent: dict[str, Any] | None = field(default=None, repr=False)  # as an agent file holds it
    task_fields: dict[str, Any] | None = field(default=None, repr=False)
    # Digests of the method, and of the files beside it that the run read. They tell its versions.
    sources: dict[str, str] = field(default_factory=dict, repr=False)
    ended_at: str = ""

    def __post_init__(self) -> None:
        if not self.error and (self.score is None or not math.isfinite(self.score)):
            raise ValueError("A run has either a score or an error")

    def load_agent(self) -> Controller:
        """The agent that was tested."""
        if self.agent is None:
            raise ValueError(
                "This run kept no agent. Only a compiled one is kept, and none of the stored "
                "baselines' is. To keep a Python agent's weights, pass them to task.report."
            )
        return agent_from(AGENT.checked(self.agent))


def write_outcome(outcome: Outcome, path: Path) -> None:
    write_text(path, OUTCOME.text(vars(outcome)))


def read_outcome(path: Path) -> Outcome:
    try:
        return msgspec.convert(OUTCOME.read(path), Outcome)
    except msgspec.ValidationError as error:
        refusal = OUTCOME.refusal(path, f"{error}.")
    except ValueError as error:
        refusal = error
    raise ValueError(f"{refusal} To go on without that run, delete the file.")
