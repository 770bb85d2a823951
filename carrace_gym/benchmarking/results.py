"""A benchmark's runs, and their statistics and tables."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from carrace_gym.benchmarking.budget import Budget
from carrace_gym.benchmarking.methods import BASELINES, CURVE_POINTS
from carrace_gym.benchmarking.tasks import BenchmarkTask
from carrace_gym.benchmarking.trial import Outcome
from carrace_gym.io.files import check_free
from carrace_gym.reports import plots
from carrace_gym.reports.exports import csv_text, latex, save_text
from carrace_gym.reports.pages import page
from carrace_gym.reports.rankings import YOURS, Contender, Ranking
from carrace_gym.reports.tables import Table, Tabular
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.aggregates import Aggregate
from carrace_gym.validation.checks import look_up

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("method", "task", "seed", "score", "normalised", "steps", "seconds", "budget", "error")
_LABELS = {name: each.label for name, each in BASELINES.items()}
_KINDS = {each.label: each.kind for each in BASELINES.values()}


class Benchmark(Tabular):
    """What `benchmark` returns. It prints its tables, and shows them in a notebook.

    A run that failed counts as a normalised score of 0, and no run counts as less. In the
    probability of improvement, it loses to every run that ended.

    Attributes:
        runs: An `Outcome` for each, with its learning curve.
        tasks: Each `BenchmarkTask`, by name.
    """

    def __init__(self, runs: Sequence[Outcome], tasks: Sequence[BenchmarkTask]) -> None:
        self.runs = list(runs)
        self.tasks = {task.name: task for task in tasks}
        self._cells = defaultdict[tuple[str, str, str], list[Outcome]](list)
        for run in self.runs:
            self._cells[run.budget, run.method, run.task].append(run)
        budgets = dict.fromkeys(run.budget for run in self.runs)
        self.rankings: dict[str, Ranking] = {budget: self._ranking(budget) for budget in budgets}

    def _normalised(self, task: str, score: float | None) -> float:
        """Walls can take a score far below 0, and a method must gain nothing by failing instead."""
        return 0.0 if score is None else max(float(self.tasks[task].normalised(score)), 0.0)

    def _curve(self, run: Outcome) -> Numbers:
        """At each tenth of the budget. It is NaN before the run's first agent."""
        spent, points = zip(*run.curve, (1.0, run.score), strict=True)
        scores = [self._normalised(run.task, each) for each in points]
        marks = np.arange(1, CURVE_POINTS + 1) / CURVE_POINTS
        if run.error:
            return 0 * marks
        return np.where(marks > spent[0] - marks[0], np.interp(marks, spent, scores), np.nan)

    def _ranking(self, budget: Budget) -> Ranking:
        """A method that lacks some task, such as a baseline on a task of your own, is left out."""
        contenders = []
        for method in dict.fromkeys(run.method for run in self.runs):
            cells = [self._cells.get((budget, method, task), []) for task in self.tasks]
            if all(cells):
                rows = list(zip(*cells, strict=True))
                ended = [run for cell in cells for run in cell if not run.error] or cells[0]
                contenders.append(
                    Contender(
                        method,
                        _KINDS.get(method, YOURS),
                        np.array([[np.nan if r.error else r.score for r in row] for row in rows]),
                        np.array([[self._curve(run) for run in row] for row in rows]),
                        [_median(cell).clip for cell in cells],
                        float(np.median([run.steps for run in ended])),
                        float(np.median([run.seconds for run in ended])),
                    )
                )
        amounts = {getattr(task, budget) for task in self.tasks.values()}
        title = "At equal env steps" if budget == "steps" else "At equal CPU time"
        if len(amounts) == 1:
            title += f" ({amounts.pop():,.10g}{' s' if budget == 'seconds' else ''})"
        return Ranking(title, list(self.tasks), contenders)

    def median_runs(self) -> list[Outcome]:
        """That of each method, task and budget."""
        return [_median(cell) for cell in self._cells.values()]

    def _contender(self, method: str, budget: Budget) -> Contender:
        known = {each.name: each for each in look_up("budget", budget, self.rankings).contenders}
        return look_up("method", method if method in known else _LABELS.get(method, method), known)

    def iqm(self, method: str, budget: Budget = "steps") -> Aggregate:
        """The interquartile mean of a method's normalised scores: `value`, `low` and `high`."""
        return self._contender(method, budget).iqm

    def improvement(self, method: str, other: str, budget: Budget = "steps") -> Aggregate:
        """The probability that a run of `method` beats one of `other`, on a random task."""
        return self._contender(method, budget).beats(self._contender(other, budget))

    def tables(self) -> list[Table]:
        tables = [table for each in self.rankings.values() for table in each.tables()]
        return tables + self._failures()

    def _failures(self) -> list[Table]:
        """Those of the stored baselines are nothing that a user could mend."""
        failed = Counter(
            (run.method, run.task, run.error)
            for run in self.runs
            if run.error and not run.is_stored
        )
        rows = [[method, task, str(n), error] for (method, task, error), n in failed.items()]
        header = ["Method", "Task", "Runs", "Why"]
        note = "Each counts as a normalised score of 0."
        return [Table("Failed runs", header, rows, note, numeric=False)] if rows else []

    def rows(self) -> list[dict[str, Any]]:
        """A dict a run, with the columns of `to_pandas`."""
        rows = (vars(r) | {"normalised": self._normalised(r.task, r.score)} for r in self.runs)
        return [{name: row[name] for name in COLUMNS} for row in rows]

    def to_pandas(self) -> Any:
        """A row a run: method, task, seed, score, normalised, steps, seconds, budget and error."""
        with needs_extra("tables"):
            import pandas as pd

        return pd.DataFrame(self.rows(), columns=COLUMNS).astype({"score": float})

    def to_csv(self) -> str:
        """The same rows, with no need of pandas."""
        return csv_text(COLUMNS, self.rows())

    def to_latex(self) -> str:
        """The rankings and the scores on each task, as tables that need booktabs and adjustbox."""
        return "\n".join(latex(t) for each in self.rankings.values() for t in each.tables()[:2])

    def figures(self) -> dict[str, "Figure"]:
        """matplotlib figures by name: ranking, tasks, profiles and curves."""
        rankings = list(self.rankings.values())
        return {name: draw(rankings) for name, (_, draw) in plots.BENCHMARK_PLOTS.items()}

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the report (.html), the runs (.csv), the tables (.tex) or the figures (.pdf).

        Args:
            path: Its suffix says which.
            overwrite: Whether to replace a file that is there.
        """
        kinds = {".html": self._report, ".csv": self.to_csv, ".tex": self.to_latex, ".pdf": None}
        text = look_up("kind of file", Path(path).suffix.lower(), kinds)
        if text:
            save_text(path, text(), overwrite)
        else:
            check_free(Path(path), overwrite)
            plots.write_pages(self.figures().values(), Path(path))

    def _report(self) -> str:
        claims = [[name, task.claim] for name, task in self.tasks.items()]
        return page(
            "benchmark.html",
            rankings=list(self.rankings.values()),
            failures=self._failures(),
            tasks=Table("Tasks", ["Task", "The claim that it tests"], claims, numeric=False),
            plots=plots,
            versions=versions(),
        )


def _median(runs: Sequence[Outcome]) -> Outcome:
    """Of an even count, the lower."""
    ranked = sorted(runs, key=lambda run: -np.inf if run.score is None else run.score)
    return ranked[(len(ranked) - 1) // 2]
