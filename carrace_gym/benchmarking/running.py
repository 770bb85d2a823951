"""From methods, tasks and seeds to a benchmark's results."""

import itertools
import os
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from carrace_gym.agents.python.scripts import script_agent
from carrace_gym.benchmarking.budget import Budget, Division
from carrace_gym.benchmarking.loading import Folder, ranked, runs_beside
from carrace_gym.benchmarking.methods import BASELINES, Baseline
from carrace_gym.benchmarking.outcomes import read_outcome
from carrace_gym.benchmarking.parcels import Parcel, packed, packed_from, surroundings
from carrace_gym.benchmarking.results import Benchmark
from carrace_gym.benchmarking.reuse import edited_files, file_of, keep, stale_trials
from carrace_gym.benchmarking.tasks import BenchmarkTask, Suite, load_task, suite_tasks
from carrace_gym.benchmarking.trial import TIME_LIMIT, Trial, see_through
from carrace_gym.io.files import check_writable
from carrace_gym.io.run_folder import working_in
from carrace_gym.runs.settings import RunSeed
from carrace_gym.runtime.extras import check_extra
from carrace_gym.runtime.jobs import check_workers, run_jobs
from carrace_gym.runtime.progress import progress_bar
from carrace_gym.runtime.worker import Setup
from carrace_gym.sim.meter import BARRED
from carrace_gym.sweeps.plan import MOST_RUNS
from carrace_gym.validation.checks import checked, look_up, real_number, whole_number


def benchmark(
    methods: Any = (),
    tasks: str | Sequence[str | BenchmarkTask] | None = None,
    seeds: int | Sequence[int] = 3,
    *,
    suite: Suite = "quick",
    division: Division = "open",
    validation: bool = False,
    budgets: Budget | Sequence[Budget] = ("steps", "seconds"),
    baselines: bool = True,
    folder: Folder | None = None,
    beside: Folder | Sequence[Folder] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    time_limit: float = TIME_LIMIT,
    progress: bool = True,
) -> Benchmark:
    """Run methods on the benchmark's tasks, and rank them beside the stored baselines.

    Args:
        methods: One method, a list, or a dict from names to methods. Each is a function of
            (task, seed) that returns an agent or yields one now and then; a `Learner` or
            `Optimiser` class; the settings of a run; FILE.py or FILE.py:NAME; or a baseline's name.
        tasks: Names such as "solo", or your own `BenchmarkTask` objects. By default the suite.
        seeds: How many runs each method has on each task, or a list of their seeds.
        suite: "quick" has eight tasks of 5 s or 1,024,000 steps, and "standard" six of 60 s or
            10 million steps.
        division: In "raw", a run fails if it changes the observation, the reward or the frame
            rate. In "open" it may, and the ranking shows what it used.
        validation: Whether to test on the races that are meant for tuning. It shows no baselines.
        budgets: "steps" for the ranking at equal env steps, "seconds" for that at equal CPU time.
        baselines: Whether to add the stored ones.
        folder: Keeps each finished run, which is reused until something that it read has changed.
        beside: Folders of other runs, such as a colleague's, to rank together with these.
        workers: Local processes. By default one for each core.
        scheduler: The address of a Dask cluster, to use in place of those.
        time_limit: A run fails once it has gone so many seconds without a step.
        progress: Whether to show a progress bar, and to say how many runs were reused.

    Returns:
        A `Benchmark`, which prints its tables, and has `to_pandas`, `to_latex` and `save`.
    """
    if BARRED in os.environ:  # or a file that benchmarks itself would start processes without end
        raise ValueError(
            "A method or its file cannot start a benchmark. Put that call under "
            '`if __name__ == "__main__":`.'
        )
    check_workers(workers, scheduler)
    checked("division", division, Division)
    specs = suite_tasks(suite) if tasks is None else [load_task(k, suite) for k in _listed(tasks)]
    if validation:
        specs = [each.for_validation() for each in specs]
    if not specs or len({each.name for each in specs}) < len(specs):
        raise ValueError("Give at least one task, and each only once.")
    budgets = _distinct("budgets", _listed(budgets), Budget)
    if not isinstance(seeds, Iterable):
        seeds = range(whole_number("seeds", seeds, 1, MOST_RUNS))
    seeds = _distinct("seeds", seeds, RunSeed)
    time_limit = real_number("time_limit", time_limit, 1, 1e6)
    for spec in specs:
        _ = spec.test_configs, spec.test_drivers, spec.training.fixed_opponents()  # faults show now
    others = runs_beside(_listed(beside), specs, division)
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(folder or scratch)
        # After an edit, the runs from before it are made again, so that no result mixes versions.
        for _attempt in range(2):
            trials = trials_of(
                methods, specs, seeds, budgets, division, time_limit, scheduler is None
            )
            check_writable(place)
            with working_in(place):
                waiting = stale_trials(trials, place, scheduler)
                if progress and folder and trials:
                    reused = len(trials) - len(waiting)
                    print(f"Reused {reused} of {len(trials)} runs from {place}.", file=sys.stderr)
                _make(waiting, place, workers, scheduler, progress)
                outcomes = [read_outcome(file_of(trial, place)) for trial in trials]
                if not (edited := edited_files(trials, place, scheduler)):
                    break
        else:
            raise ValueError(
                f"{edited[0]} keeps changing while the runs read it, so they are not of one "
                "method. Leave it as it is until they end. A run may write into its working folder."
            )
    own = Path(folder or "yours")
    found = {own: outcomes + others.pop(own, []), **others}
    result = ranked(found, specs, budgets, division, baselines and not validation)
    result.own_runs = outcomes
    return result


def trials_of(
    methods: Any,
    tasks: Sequence[BenchmarkTask],
    seeds: Sequence[int],
    budgets: Sequence[Budget],
    division: Division = "open",
    time_limit: float = TIME_LIMIT,
    is_local: bool = True,
) -> list[Trial]:
    """The runs that `benchmark` would make of the methods as they are now."""
    named: dict[str, Parcel] = {}
    labels = {each.label for each in BASELINES.values()}
    is_a_table = isinstance(methods, Mapping)
    pairs = methods.items() if is_a_table else [(None, each) for each in _listed(methods)]
    for given_name, given in pairs:
        if source := script_agent(given):
            found = packed_from(source, time_limit)
        else:
            given = look_up("method", given, BASELINES) if isinstance(given, str) else given
            if isinstance(given, Baseline) and given.file:
                raise ValueError(f"{given.label} is a file: give baselines/{given.file}.py.")
            found = {_name_of(given): packed(given, surroundings())}
        if is_local and isinstance(given, Baseline) and given.extra:
            check_extra(*given.extra)
        for own_name, parcel in found.items():
            name = own_name if given_name is None else str(given_name)
            if given_name is not None and len(found) > 1:
                name += f" {own_name}"
            if name in named or (name in labels and _name_of(given) != name):
                raise ValueError(f"Two methods are called {name!r}. Rename a file or a function.")
            named[name] = parcel
    if (runs := len(named) * len(tasks) * len(seeds) * len(budgets)) > MOST_RUNS:
        raise ValueError(f"These are {runs:,} runs, and at most {MOST_RUNS:,} are allowed.")
    return [
        Trial(name, task, division, budget, seed, named[name], time_limit)
        for budget, seed, task, name in itertools.product(budgets, seeds, tasks, named)
    ]


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _distinct(what: str, values: Any, kind: Any) -> Any:
    some: Any = Annotated[tuple[kind, ...], Meta(min_length=1, max_length=MOST_RUNS)]
    return list(dict.fromkeys(checked(what, values, some)))


def _name_of(method: object) -> str:
    names = (getattr(method, each, None) for each in ("label", "name", "__name__"))
    return next((each for each in names if isinstance(each, str)), "mine")


def _make(
    trials: Sequence[Trial],
    folder: Path,
    workers: int | None,
    scheduler: str | None,
    progress: bool,
) -> None:
    setup = Setup(prepare="carrace_gym.benchmarking.trial:prepare_process", notes_reads=True)
    with (
        progress_bar("benchmark", len(trials), progress and bool(trials)) as advance,
        run_jobs(see_through, trials, setup, workers, scheduler) as ended,
    ):
        for trial, reply in ended:
            score = keep(trial, reply, folder).score
            result = "failed" if score is None else f"{score:.1f}"
            advance(1, status=f"{trial.method}, {trial.task.name}: {result}")
