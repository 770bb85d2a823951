"""A benchmark's runs, and their statistics and tables."""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from carrace_gym.benchmarking.budget import Budget
from carrace_gym.benchmarking.methods import BASELINES
from carrace_gym.benchmarking.outcomes import Outcome
from carrace_gym.benchmarking.storage import stored_outcomes
from carrace_gym.benchmarking.tasks import BenchmarkTask
from carrace_gym.io.files import check_free
from carrace_gym.reports import plots
from carrace_gym.reports.exports import csv_text, latex, save_text
from carrace_gym.reports.pages import page
from carrace_gym.reports.rankings import MARKS, REFERENCE, YOURS, Contender, Ranking
from carrace_gym.reports.tables import Table, Tabular
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.aggregates import Aggregate
from carrace_gym.validation.checks import look_up

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("method", "task", "seed", "score", "normalised", "steps", "seconds", "budget", "error"),
    *("division", "used", "decision_seconds"),
)
_LABELS = {name: each.label for name, each in BASELINES.items()}
_KINDS = {each.label: each.kind for each in BASELINES.values()}


class Benchmark(Tabular):
    """What `benchmark` returns. It prints its tables, and shows them in a notebook.

    A run that failed counts as a normalised score of 0, and no run counts as less. In the
    probability of improvement, it loses to every run that ended.

    Attributes:
        runs: An `Outcome` for each, with its learning curve, its `figures` and `load_agent`.
        own_runs: Those of the methods that `benchmark` was given.
        tasks: Each `BenchmarkTask`, by name.
        notes: What the rankings leave out, and why.
    """

    def __init__(
        self, runs: Sequence[Outcome], tasks: Sequence[BenchmarkTask], notes: Sequence[str] = ()
    ) -> None:
        self.runs = list(runs)
        self.own_runs: list[Outcome] = []
        self.tasks = {task.name: task for task in tasks}
        self.notes = list(notes)
        self.division = "raw" if all(run.division == "raw" for run in runs) else "open"
        self._cells = defaultdict[tuple[str, str, str], list[Outcome]](list)
        for run in sorted(self.runs, key=lambda run: run.seed):
            self._cells[run.budget, run.method, run.task].append(run)
        rankings = {budget: self._ranking(budget) for budget in get_args(Budget)}
        self.rankings = {budget: each for budget, each in rankings.items() if each.contenders}

    def _normalised(self, task: str, score: float | None) -> float:
        """Walls can take a score far below 0, and a method must gain nothing by failing instead."""
        return 0.0 if score is None else max(float(self.tasks[task].normalised(score)), 0.0)

    def _curve(self, run: Outcome) -> Numbers:
        """At each of the marks. It is NaN before the run's first agent."""
        if run.error:
            return np.zeros(len(MARKS))
        spent, points = zip(*run.curve, (1.0, run.score), strict=True)
        scores = [self._normalised(run.task, each) for each in points]
        return np.interp(MARKS, spent, scores, left=np.nan)

    def _contender_of(self, method: str, kind: str, cells: Sequence[list[Outcome]]) -> Contender:
        """Each task counts as many seeds as the one that has the fewest."""
        rows = list(zip(*cells, strict=False))
        ended = [run for row in rows for run in row if not run.error] or rows[0]
        timed = [run.decision_seconds for run in ended if run.decision_seconds]
        return Contender(
            method,
            kind,
            np.array([[np.nan if run.error else run.score for run in row] for row in rows]),
            np.array([[self._curve(run) for run in row] for row in rows]),
            [_median(cell).clip for cell in cells],
            float(np.median([run.steps for run in ended])),
            float(np.median([run.seconds for run in ended])),
            float(np.median(timed)) if timed else None,
            sorted({aid for run in ended for aid in run.used}),
        )

    def _references(self) -> list[Contender]:
        stored = {(r.method, r.task): r for r in stored_outcomes(self.tasks.values(), "references")}
        is_for_all = {task for _, task in stored} == self.tasks.keys()
        return [
            self._contender_of(name, REFERENCE, [[stored[name, task]] for task in self.tasks])
            for name in dict.fromkeys(name for name, _ in stored)
            if is_for_all
        ]

    def _ranking(self, budget: Budget) -> Ranking:
        """A method that lacks some task, such as a baseline on a task of your own, is left out."""
        contenders = []
        for method in dict.fromkeys(run.method for run in self.runs):
            cells = [self._cells.get((budget, method, task), []) for task in self.tasks]
            if all(cells):
                contenders.append(self._contender_of(method, _KINDS.get(method, YOURS), cells))
                if (fewest := min(map(len, cells))) < max(map(len, cells)):
                    self.notes.append(
                        f"At equal {budget}, {method} has more seeds of some tasks than of others. "
                        f"So that the tasks weigh the same, each counts only its first {fewest}."
                    )
            elif any(not run.is_stored for cell in cells for run in cell):
                lacking = ", ".join(
                    k for k in self.tasks if not self._cells.get((budget, method, k))
                )
                self.notes.append(f"At equal {budget}, {method} has no run of {lacking}.")
        amounts = {getattr(task, budget) for task in self.tasks.values()}
        amount = amounts.pop() if len(amounts) == 1 else None
        # The suite's name would only widen every column.
        suites = {task.suite for task in self.tasks.values()}
        prefix = f"{suites.pop()}/" if len(suites) == 1 else ""
        names = {name.removeprefix(prefix): name for name in self.tasks}
        return Ranking(self.division, budget, amount, names, contenders, self._references())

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
        return tables + self._reported() + self._failures() + self._notes()

    def _notes(self) -> list[Table]:
        rows = [[note] for note in self.notes]
        return [Table("What is left out", ["Why"], rows)] if rows else []

    def _reported(self) -> list[Table]:
        """A stored baseline's figures are shown beside a user's of the same name."""
        names = {name for run in self.runs if not run.is_stored for name in run.figures}
        values = defaultdict(list)
        for run in self.runs:
            for name in sorted(names & run.figures.keys()):
                values[name, run.method, run.task, run.budget].append(run.figures[name])
        rows = [
            [*key, f"{np.array(each, float).mean():,.4g}", str(len(each))]
            for key, each in sorted(values.items())
        ]
        header = ["Figure", "Method", "Task", "Budget", "Mean", "Seeds"]
        return [Table("What the runs reported", header, rows, numeric=False)] if rows else []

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
        rows = []
        for run in self.runs:
            row = {name: getattr(run, name, None) for name in COLUMNS}
            row |= {
                "normalised": self._normalised(run.task, run.score),
                "used": ", ".join(run.used),
            }
            rows.append(row | {f"figures/{name}": value for name, value in run.figures.items()})
        return rows

    def _columns(self) -> list[str]:
        return list(dict.fromkeys(itertools.chain(COLUMNS, *self.rows())))

    def to_pandas(self) -> Any:
        """A row a run, with its method, task, seed, score, costs, division and own figures."""
        with needs_extra("tables"):
            import pandas as pd

        return pd.DataFrame(self.rows(), columns=self._columns()).astype({"score": float})

    def to_csv(self) -> str:
        """The same rows, with no need of pandas."""
        return csv_text(self._columns(), self.rows())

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
        rows = [[t.name, f"{t.low:g}", f"{t.high:g}", t.claim] for t in self.tasks.values()]
        header = ["Task", "0 is", "1 is", "The claim that it tests"]
        return page(
            "benchmark.html",
            rankings=list(self.rankings.values()),
            remarks=self._failures() + self._notes(),
            reported=self._reported(),
            tasks=Table("Tasks", header, rows, numeric=False),
            plots=plots,
            versions=versions(),
        )


def _median(runs: Sequence[Outcome]) -> Outcome:
    """Of an even count, the lower."""
    ranked = sorted(runs, key=lambda run: -np.inf if run.score is None else run.score)
    return ranked[(len(ranked) - 1) // 2]
