"""One table from the outcomes in any folders, and from the stored baselines."""

import dataclasses
import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from carrace_gym.benchmarking.budget import Division
from carrace_gym.benchmarking.outcomes import OUTCOME, Outcome, read_outcome
from carrace_gym.benchmarking.results import Benchmark
from carrace_gym.benchmarking.storage import stored_outcomes, why_none_apply
from carrace_gym.benchmarking.tasks import TASKS, VALIDATION, BenchmarkTask, Suite, suite_of
from carrace_gym.runs.recipes import check_runs_no_code
from carrace_gym.validation.checks import checked
from carrace_gym.validation.settings import build

Folder: TypeAlias = str | os.PathLike[str]
Found: TypeAlias = dict[Path, list[Outcome]]


def load_benchmark(
    *folders: Folder,
    suite: Suite | None = None,
    division: Division | None = None,
    validation: bool = False,
    baselines: bool = True,
) -> Benchmark:
    """Rank the runs in some folders together, on the tasks that all of their methods have run.

    It runs no code. A method's runs may be spread over folders. Methods that have one name but
    differ, as after an edit, are ranked apart.

    Args:
        folders: Each is the `folder` of `benchmark`, the `--out` of `carrace benchmark`, or any
            folder with copies of the outcomes.
        suite: Which to rank, if the folders have runs of both.
        division: "raw" leaves out the runs of the open division. By default it is "raw" only if
            all runs are.
        validation: Whether to rank the runs on the validation races, and not those on the test.
        baselines: Whether to add the stored ones.

    Returns:
        A `Benchmark`, as from `benchmark`.
    """
    if not folders:
        raise ValueError("Give at least one folder.")
    found = {Path(folder): _outcomes_in(Path(folder)) for folder in folders}
    names = {
        run.task
        for run in itertools.chain(*found.values())
        if run.task.endswith(VALIDATION) == validation and suite in (None, suite_of(run.task))
    }
    found = _kept(found, names, checked("division", division or "open", Division))
    runs = list(itertools.chain(*found.values()))
    division = division or ("raw" if all(run.division == "raw" for run in runs) else "open")
    tasks = _tasks_of(found, {})
    if len({task.suite for task in tasks}) > 1:
        raise ValueError(
            "These runs are of several suites. Give only folders that have runs of one suite. If "
            'they have others too, name it, as in suite="standard".'
        )
    # One folder's versions of a method count as one, so that an early trial limits nothing.
    done = defaultdict[str, set[str]](set)
    for version in _versions(found):
        done[version.label] |= {run.task for run in version.runs.values()}
    lacking = {task.name: [by for by in done if task.name not in done[by]] for task in tasks}
    shared = [task for task in tasks if not lacking[task.name]]
    if not shared:
        raise ValueError(f"No task has been run by all of {', '.join(done)}.")
    notes = [
        f"{name} was not run by {', '.join(sorted(by))}." for name, by in lacking.items() if by
    ]
    budgets = {run.budget for run in runs}
    return ranked(found, shared, budgets, division, baselines and not validation, notes)


def runs_beside(
    folders: Sequence[Folder], tasks: Sequence[BenchmarkTask], division: Division
) -> Found:
    """Those of these tasks. It refuses a folder that has none, or whose task differs."""
    found = {Path(folder): _outcomes_in(Path(folder)) for folder in folders}
    found = _kept(found, [task.name for task in tasks], division)
    _tasks_of(found, {task.name: task for task in tasks})
    return found


def ranked(
    found: Found,
    tasks: Sequence[BenchmarkTask],
    budgets: Collection[str],
    division: Division,
    baselines: bool,
    notes: Sequence[str] = (),
) -> Benchmark:
    """A method that has a baseline's name takes its place."""
    names = {task.name for task in tasks}
    runs = [run for run in _told_apart(found) if run.task in names]
    own = {run.method for run in runs}
    runs += [run for run in stored_outcomes(tasks if baselines else ()) if run.method not in own]
    runs = [run for run in _entered(runs, division) if run.budget in budgets]
    if not runs:
        raise ValueError(
            f"Give a method. No stored baseline applies to these tasks in the {division} division."
        )
    reasons = [reason for task in tasks if baselines and (reason := why_none_apply(task))]
    advice = "So the stored baselines do not apply. To run them on it, give their names as methods."
    result = Benchmark(runs, tasks, [*notes, *(f"{reason} {advice}" for reason in reasons)])
    if not result.rankings:
        raise ValueError(" ".join(["No method has run all of the tasks.", *result.notes]))
    return result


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
    """In the order in which they ended."""
    files = sorted([*folder.glob("*.json"), *folder.glob("outcomes/*.json")])
    runs = [read_outcome(file) for file in files if OUTCOME.labels(file)]
    if not runs:
        raise ValueError(f"{folder} is no folder with outcomes of the benchmark.")
    return sorted(runs, key=lambda run: run.ended_at)


def _kept(found: Found, tasks: Collection[str], division: Division) -> Found:
    kept = {}
    for folder, runs in found.items():
        kept[folder] = [r for r in runs if r.task in tasks and division in ("open", r.division)]
        if not kept[folder]:
            has = ", ".join(sorted({f"{run.task} ({run.division})" for run in runs}))
            raise ValueError(f"{folder} has none of the runs that were asked for. It has {has}.")
    return kept


@dataclasses.dataclass
class _Version:
    """Of a method: the runs whose files agree, as far as they read the same ones."""

    name: str
    folder: Path  # the first that has it
    sources: dict[str, str]
    runs: dict[tuple[str | int, ...], Outcome] = dataclasses.field(default_factory=dict)
    has_namesake: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} ({self.folder})" if self.has_namesake else self.name

    def fits(self, name: str, sources: Mapping[str, str]) -> bool:
        agree = all(self.sources.get(file, digest) == digest for file, digest in sources.items())
        return name == self.name and agree


def _versions(found: Found) -> list[_Version]:
    versions: list[_Version] = []
    for folder, runs in found.items():
        for run in runs:
            sources = run.sources or {"": str(folder.resolve())}  # an outcome of version 1 has none
            version = next((each for each in versions if each.fits(run.method, sources)), None)
            if version is None:
                versions.append(version := _Version(run.method, folder, {}))
            version.sources |= sources
            version.runs.setdefault((run.division, run.task, run.budget, run.seed), run)
    for version in versions:
        version.has_namesake = sum(each.name == version.name for each in versions) > 1
    return versions


def _told_apart(found: Found) -> list[Outcome]:
    """Each run once, under a name that only its version of the method has."""
    named, counts = [], Counter[str]()
    for version in _versions(found):
        name = version.label
        counts[name] += 1
        name += f" {counts[name]}" if counts[name] > 1 else ""
        named += [dataclasses.replace(run, method=name) for run in version.runs.values()]
    return named


def _tasks_of(found: Found, given: Mapping[str, BenchmarkTask]) -> list[BenchmarkTask]:
    """The built-in ones come first, in their usual order."""
    first = {name: (task, "yours") for name, task in given.items()}
    for folder, runs in found.items():
        for run in runs:
            task = _task_of(run, folder)
            earlier, whose = first.setdefault(run.task, (task, f"the one in {folder}"))
            if changed := task.differences(earlier):
                raise ValueError(
                    f"These runs cannot be ranked together. The {run.task} in {folder} has "
                    f"{changed[0]} = {task.plain()[changed[0]]}, and {whose} has "
                    f"{earlier.plain()[changed[0]]}."
                )
    return [first[name][0] for name in dict.fromkeys([*TASKS, *first]) if name in first]


def _task_of(run: Outcome, folder: Path) -> BenchmarkTask:
    """An outcome of version 1 has only its task's name."""
    if run.task_fields is None:
        return TASKS.get(run.task) or BenchmarkTask(name=run.task)
    check_runs_no_code(run.task_fields, folder)
    task = build(BenchmarkTask, run.task_fields | {"name": run.task}, "task")
    return task if why_none_apply(task) else TASKS[task.name]
