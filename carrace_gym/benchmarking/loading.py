"""One table from the outcomes in any folders, and from the stored baselines."""

import dataclasses
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from carrace_gym.benchmarking.budget import Division
from carrace_gym.benchmarking.outcomes import OUTCOME, Outcome, read_outcome
from carrace_gym.benchmarking.results import Benchmark
from carrace_gym.benchmarking.storage import stored_outcomes, why_none_apply
from carrace_gym.benchmarking.tasks import TASKS, BenchmarkTask
from carrace_gym.runs.recipes import check_runs_no_code
from carrace_gym.validation.checks import checked
from carrace_gym.validation.settings import build


def load_benchmark(
    *folders: str | os.PathLike[str], division: Division | None = None, baselines: bool = True
) -> Benchmark:
    """Rank the runs in some folders together, on the tasks that all of their methods have run.

    It runs no code. A method's name that is in several folders gets each folder's name added.

    Args:
        folders: Each is the `folder` of `benchmark`, the `--out` of `carrace benchmark`, or any
            folder with copies of the outcomes.
        division: "raw" leaves out the runs of the open division. By default it is "raw" only if
            all runs are.
        baselines: Whether to add the stored ones.

    Returns:
        A `Benchmark`, as from `benchmark`.
    """
    found = {folder: _outcomes_in(folder) for folder in map(Path, folders)}
    tasks = _tasks_of(found)
    runs = []
    for folder, own in found.items():
        elsewhere = {run.method for other in found if other != folder for run in found[other]}
        for run in own:
            name = f"{run.method} ({folder})" if run.method in elsewhere else run.method
            runs.append(dataclasses.replace(run, method=name))
    usual = "raw" if all(run.division == "raw" for run in runs) else "open"
    division = checked("division", division or usual, Division)
    runs = _entered(runs, division)
    if not runs:
        raise ValueError(f"Give at least one folder with runs of the {division} division.")
    covered = [{run.task for run in runs if run.method == name} for name in _methods(runs)]
    shared = [task for task in tasks if all(task.name in names for names in covered)]
    if not shared:
        raise ValueError(f"No task has been run by all of {', '.join(_methods(runs))}.")
    runs = [run for run in runs if run.task in {task.name for task in shared}]
    return ranked(runs, shared, {run.budget for run in runs}, division, baselines)


def ranked(
    runs: Sequence[Outcome],
    tasks: Sequence[BenchmarkTask],
    budgets: Sequence[str] | set[str],
    division: Division,
    baselines: bool,
) -> Benchmark:
    """A method that has a baseline's name takes its place."""
    own = _methods(runs)
    stored = [
        each
        for each in _entered(stored_outcomes(tasks if baselines else ()), division)
        if each.budget in budgets and each.method not in own
    ]
    if not runs and not stored:
        raise ValueError(
            f"Give a method. No stored baseline applies to these tasks in the {division} division."
        )
    notes = [reason for task in tasks if baselines and (reason := why_none_apply(task))]
    return Benchmark([*runs, *stored], tasks, notes)


def _methods(runs: Sequence[Outcome]) -> list[str]:
    return list(dict.fromkeys(run.method for run in runs))


def _entered(runs: Sequence[Outcome], division: Division) -> list[Outcome]:
    """A raw run keeps the open rules too, so it stands in where its method has no open one."""
    has_own = {(run.method, run.task, run.budget) for run in runs if run.division == division}
    return [
        run
        for run in runs
        if run.division == division
        or (division == "open" and (run.method, run.task, run.budget) not in has_own)
    ]


def _outcomes_in(folder: Path) -> list[Outcome]:
    """Those of each method's latest version. The folder may also keep those from before an edit."""
    files = itertools.chain(folder.glob("*.json"), folder.glob("outcomes/*.json"))
    runs = [read_outcome(file) for file in sorted(files) if OUTCOME.labels(file)]
    if not runs:
        raise ValueError(f"{folder} is no folder with outcomes of the benchmark.")
    latest: dict[tuple[str, str], dict[str, str]] = {}
    kept: dict[tuple[str | int, ...], Outcome] = {}
    for run in sorted(runs, key=lambda run: run.ended_at, reverse=True):
        sources = latest.setdefault((run.method, run.division), {})
        if all(sources.get(name, digest) == digest for name, digest in run.sources.items()):
            sources.update(run.sources)
            kept.setdefault((run.method, run.division, run.task, run.budget, run.seed), run)
    return [kept[key] for key in sorted(kept)]


def _tasks_of(found: dict[Path, list[Outcome]]) -> list[BenchmarkTask]:
    """The built-in ones come first, in their usual order."""
    first: dict[str, tuple[BenchmarkTask, Path]] = {}
    for folder, runs in found.items():
        for run in runs:
            task = _task_of(run, folder)
            earlier, place = first.setdefault(run.task, (task, folder))
            if changed := task.differences(earlier):
                raise ValueError(
                    f"These runs cannot be ranked together: {run.method} in {folder} has a "
                    f"{run.task} that differs in {', '.join(changed)} from that of runs in {place}."
                )
    return [first[name][0] for name in dict.fromkeys([*TASKS, *first]) if name in first]


def _task_of(run: Outcome, folder: Path) -> BenchmarkTask:
    """An outcome of version 1 has only its task's name."""
    if run.task_fields is None:
        return TASKS.get(run.task) or BenchmarkTask(name=run.task)
    check_runs_no_code(run.task_fields, folder)
    task = build(BenchmarkTask, run.task_fields | {"name": run.task}, "task")
    return task if why_none_apply(task) else TASKS[task.name]
