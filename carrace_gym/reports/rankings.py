"""Methods ranked over tasks and seeds, at one budget."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.reports.clips import Clip, excerpt
from carrace_gym.reports.tables import Table
from carrace_gym.stats.aggregates import (
    Aggregate,
    bootstrapped,
    interquartile_mean,
    probability_of_improvement,
)
from carrace_gym.stats.estimates import estimate

YOURS, REFERENCE = "yours", "reference"
# The shares of the budget at which a curve has its points.
MARKS = (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    kind: str  # learning, evolution, floor, reference or yours
    scores: NDArray[np.float64]  # (seeds, tasks), in points; NaN where a run failed
    curves: NDArray[np.float64]  # (seeds, tasks, points), normalised; the last is the result
    clips: Sequence[Clip | None]  # of its median run on each task
    steps: float  # the medians of what its runs spent
    seconds: float
    decision_seconds: float | None
    used: Sequence[str]  # what any of its runs used, that the raw division forbids

    @property
    def normalised(self) -> NDArray[np.float64]:
        return self.curves[..., -1]

    @functools.cached_property
    def iqm(self) -> Aggregate:
        return bootstrapped(interquartile_mean, self.normalised)

    @property
    def failures(self) -> int:
        return int(np.isnan(self.scores).sum())

    def beats(self, other: "Contender") -> Aggregate:
        """By points, which tell apart the runs that are normalised to 0. A failure is lowest."""
        points = (np.fmax(each.scores, -np.inf) for each in (self, other))
        return bootstrapped(probability_of_improvement, *points)


class Ranking:
    def __init__(
        self,
        division: str,
        budget: str,
        amount: float | None,
        tasks: Mapping[str, str],
        contenders: Sequence[Contender],
        references: Sequence[Contender],
    ) -> None:
        """`amount` is the budget, if all tasks share it. `tasks` has full names by short ones."""
        self.division = division
        self.amount = amount
        self.tasks = list(tasks)
        self.scope = f"The runs are of {', '.join(tasks.values())}."
        self.references = references
        self.is_by_steps = budget == "steps"
        self.unit = "env steps" if self.is_by_steps else "CPU seconds"
        equal = f"{amount:,.10g}" if amount else "equal"
        self.title = f"{division.title()} division, at {equal} {self.unit}"
        self.contenders = sorted(
            contenders, key=lambda each: (-each.iqm.value, each.failures, -np.nansum(each.scores))
        )
        self.yours = [each for each in self.contenders if each.kind == YOURS]
        self.yours_first = sorted(self.contenders, key=lambda each: each.kind != YOURS)

    def clips_of(self, task: str) -> dict[Contender, Clip]:
        clips = {each: each.clips[self.tasks.index(task)] for each in self.yours_first}
        return {each: excerpt(clip) for each, clip in clips.items() if clip}

    def tables(self) -> list[Table]:
        """The ranking, the scores on each task, and any of your methods against the others."""
        tables = [self._overall(), self._by_task()]
        return [*tables, self._against()] if self.yours and len(self.contenders) > 1 else tables

    def _overall(self) -> Table:
        rows = [
            [
                each.name,
                str(each.iqm),
                str(each.beats(below)) if below else "",
                f"{each.steps / 1e6:,.2f}",
                f"{each.seconds:,.1f}",
                str(each.scores.size),
                str(each.failures),
                _nanoseconds(each),
                ", ".join(each.used),
            ]
            for each, below in zip(self.contenders, [*self.contenders[1:], None], strict=False)
        ]
        for each in self.references:
            iqm = "" if each.failures else f"{each.iqm.value:.2f}"
            rows.append([each.name, iqm, *[""] * 5, _nanoseconds(each), ""])
        header = ["Method", "IQM", "Beats the next", "M steps", "CPU seconds", "Runs", "Failed"]
        header += ["ns to decide", "Used"]
        note = (
            f"{self.scope} "
            "IQM is the interquartile mean of the normalised scores. Beats the next is the "
            "probability of improvement over the row below. Intervals are 95%, by the stratified "
            "bootstrap, and are left out where there are too few runs: eight tasks need three "
            "seeds, and six need four. Steps and times are the "
            "medians of a run, and the time to decide is for each step of a race. The reference "
            "drivers at the end had no budget, and one that cannot drive on some task has no IQM."
        )
        table = Table(self.title, header, rows, note)
        return table if self.division == "open" else table.columns(range(len(header) - 1))

    def _by_task(self) -> Table:
        rows = [[each.name, *map(_points, each.scores.T)] for each in self.yours_first]
        for each in self.references:
            rows.append([each.name, *("" if np.isnan(x) else f"{x:z.1f}" for x in each.scores[0])])
        note = "Mean points of the runs that ended, with the 95% interval over seeds."
        return Table(f"{self.title}: each task", ["Method", *self.tasks], rows, note)

    def _against(self) -> Table:
        rows = [
            [other.name, *("" if own is other else str(own.beats(other)) for own in self.yours)]
            for other in self.contenders
            if [other] != self.yours
        ]
        note = "The probability that a run of your method beats one of the other, on a random task."
        header = ["Against", *(f"{each.name} beats it" for each in self.yours)]
        return Table(f"{self.title}: probability of improvement", header, rows, note)

    def seed_table(self) -> Table:
        rows = [
            [each.name, task, ", ".join(map(_points, scores[:, None]))]
            for each in self.yours_first
            for task, scores in zip(self.tasks, each.scores.T, strict=True)
        ]
        return Table(f"{self.title}: each seed", ["Method", "Task", "Points"], rows, numeric=False)


def _nanoseconds(contender: Contender) -> str:
    return f"{contender.decision_seconds * 1e9:,.0f}" if contender.decision_seconds else ""


def _points(scores: NDArray[np.float64]) -> str:
    if np.isnan(scores).all():
        return "failed"
    found = estimate(scores[~np.isnan(scores)])
    return f"{found.mean:z.1f}" + ("" if found.margin is None else f" ± {found.margin:.1f}")
