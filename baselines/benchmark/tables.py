"""The docs' tables of the benchmark's stored baselines."""

import functools
import itertools
import json
from statistics import median_low

import numpy as np
import pandas as pd

from baselines.benchmark.claims import claim_table
from baselines.benchmark.entries import BUDGETS, DIVISIONS, tasks_by_ground
from baselines.benchmark.plateau import plateau_table
from baselines.benchmark.storing import SCRIPT
from baselines.benchmark.tuning import RECORD
from carrace_gym import Benchmark, Controller, benchmark, make_family
from carrace_gym.benchmarking.budget import Budget, Division
from carrace_gym.benchmarking.methods import BASELINES
from carrace_gym.benchmarking.tasks import Suite, suite_tasks
from carrace_gym.reports.rankings import Ranking
from carrace_gym.reports.tables import Table
from carrace_gym.stats.aggregates import interquartile_mean
from carrace_gym.stats.estimates import estimate


@functools.cache
def stored(suite: Suite, division: Division = "open") -> Benchmark:
    return benchmark(suite=suite, division=division)


def pictured() -> Benchmark:
    """The docs' pictures compare methods on equal inputs."""
    return stored("standard", "raw")


def _tasks(suite: Suite) -> Table:
    rows = [[f"`{t.name}`", f"{t.low:g}", f"{t.high:g}"] for t in suite_tasks(suite)]
    return Table("", ["Task", "0 is", "1 is"], rows)


def _overall(ranking: Ranking) -> Table:
    """Without the budget, which is the same in every row."""
    table = ranking.tables()[0]
    left_out = ("Runs", "M steps" if ranking.is_by_steps else "CPU seconds")
    return table.columns([at for at, name in enumerate(table.header) if name not in left_out])


def _aids() -> Table:
    """The IQM in the open field of each method of the open division, and of zero weights."""
    field = tasks_by_ground("standard")["field"]
    raw, open_ = (benchmark(tasks=field, suite="standard", division=each) for each in DIVISIONS)
    entered = {(run.method, run.division) for run in [*raw.runs, *open_.runs]}
    rows = [
        [name]
        + [
            str(result.iqm(name, budget)) if (name, division) in entered else ""
            for budget in BUDGETS
            for division, result in zip(DIVISIONS, (raw, open_), strict=True)
        ]
        for name in (each.name for each in open_.rankings["steps"].contenders)
        if (name, "open") in entered
    ]
    family = make_family("mlp", symmetric=True)
    blank = Controller(family, np.zeros(family.genes))
    scores = np.array([[task.normalised(task.score(blank)) for task in field]])
    rows.append(["An untrained network", *["", f"{interquartile_mean(scores):.2f}"] * 2])
    header = ["Method", "Equal steps, raw", "Equal steps, open", "Equal time, raw"]
    return Table("", [*header, "Equal time, open"], rows)


def correlations(budget: Budget) -> pd.DataFrame:
    """Between the tasks, of each method's mean normalised score in each of its divisions."""
    runs = pd.concat([stored("standard", each).to_pandas() for each in DIVISIONS])
    runs = runs[(runs.budget == budget) & runs.error.isna()]
    runs = runs.drop_duplicates(["method", "division", "task", "seed"])
    return runs.pivot_table("normalised", ["method", "division"], "task", sort=False).corr()


def _distinctness(budget: Budget) -> Table:
    ranking, between = stored("standard").rankings[budget], correlations(budget)
    script = next(each for each in ranking.references if each.name == SCRIPT)
    rows = []
    for index, (name, task) in enumerate(zip(stored("standard").tasks, ranking.tasks, strict=True)):
        others = between[name].drop(name)
        scores = [each.scores[:, index] for each in ranking.contenders]
        means = {estimate(each).mean: estimate(each) for each in scores if not np.isnan(each).any()}
        best, median = means[max(means)], means[median_low(means)]
        is_clear = best.interval[0] > max(median.interval[1], script.scores[0, index])
        nearest = f"{others.max():.2f}, with {others.idxmax().removeprefix('standard/')}"
        cells = [str(best), str(median), f"{script.scores[0, index]:z.2f}"]
        rows.append([task, nearest, *cells, "Yes" if is_clear else "No"])
    header = ["Task", "Highest correlation", "Best method", "Median method", "Script", "Clear"]
    return Table("", header, rows)


def _tuning(suite: Suite) -> Table:
    rows = []
    for name, studies in json.loads(RECORD.read_bytes()).items():
        if own := [trials for key, trials in studies.items() if key.startswith(suite)]:
            counts = sorted({min(map(len, own)), max(map(len, own))})
            minutes = sum(trial["seconds"] for trials in own for trial in trials) / 60
            cells = [str(len(own)), " to ".join(map(str, counts)), f"{minutes:.0f}"]
            rows.append([BASELINES[name].label, *cells])
    return Table("", ["Method", "Studies", "Trials in each", "CPU minutes of training"], rows)


def benchmark_tables() -> dict[str, Table]:
    tables = {f"benchmark-{suite}-scale": _tasks(suite) for suite in ("standard", "quick")}
    tables |= {"benchmark-tuning": _tuning("standard"), "benchmark-plateau": plateau_table()}
    tables["benchmark-aids"] = _aids()
    tables["benchmark-claims"] = claim_table(functools.partial(stored, "standard"))
    tables |= {f"benchmark-distinctness-{each}": _distinctness(each) for each in BUDGETS}
    results = {f"standard-{each}": stored("standard", each) for each in DIVISIONS}
    results["quick"] = stored("quick")
    for (title, result), budget in itertools.product(results.items(), BUDGETS):
        tables[f"benchmark-{title}-{budget}"] = _overall(result.rankings[budget])
        tables[f"benchmark-{title}-{budget}-tasks"] = result.rankings[budget].tables()[1]
    return tables
