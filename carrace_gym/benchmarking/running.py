"""From methods, tasks and seeds to a benchmark's results."""

import contextlib
import dataclasses
import hashlib
import inspect
import itertools
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import cloudpickle
from msgspec import Meta

import carrace_gym
from carrace_gym.agents.python.scripts import script_agent
from carrace_gym.benchmarking.budget import Budget
from carrace_gym.benchmarking.methods import BASELINES, Baseline, as_method, methods_in
from carrace_gym.benchmarking.results import Benchmark
from carrace_gym.benchmarking.storage import read_outcome, stored_baselines, write_outcome
from carrace_gym.benchmarking.tasks import TASKS, BenchmarkTask, load_task
from carrace_gym.benchmarking.trial import Outcome, Trial
from carrace_gym.benchmarking.workers import run_here, run_on_cluster
from carrace_gym.io.files import check_writable, write_text
from carrace_gym.io.run_folder import working_in
from carrace_gym.runs.settings import RunSeed
from carrace_gym.runtime.extras import check_extra
from carrace_gym.runtime.plugins import load_plugin, loaded_plugins
from carrace_gym.runtime.progress import progress_bar
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sweeps.plan import MOST_RUNS
from carrace_gym.validation.checks import checked, look_up, whole_number

_CLASS_ID = re.compile(rb"\x8c\x20[0-9a-f]{32}")  # which cloudpickle draws anew in each process


def benchmark(
    methods: Any = (),
    tasks: str | Sequence[str | BenchmarkTask] | None = None,
    seeds: int | Sequence[int] = 3,
    *,
    budgets: Budget | Sequence[Budget] = ("steps", "seconds"),
    baselines: bool = True,
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Benchmark:
    """Run methods on the benchmark's tasks, and rank them beside the stored baselines.

    Args:
        methods: One method, a list, or a dict from names to methods. Each is a function of
            (task, seed) that returns an agent or yields one now and then; a `Learner` or
            `Optimiser` class; the settings of a run; FILE.py or FILE.py:NAME; or a baseline's name.
        tasks: Names such as "solo", or your own `BenchmarkTask` objects. By default all eight.
        seeds: How many runs each method has on each task, or a list of their seeds.
        budgets: "steps" for the ranking at equal env steps, "seconds" for that at equal CPU time.
        baselines: Whether to add the stored ones.
        folder: Keeps each finished run, so that the same call carries on after a stop.
        workers: Local processes. By default one for each core.
        scheduler: The address of a Dask cluster, to use in place of those.
        progress: Whether to show a progress bar.

    Returns:
        A `Benchmark`, which prints its tables, and has `to_pandas`, `to_latex` and `save`.
    """
    if scheduler is not None and workers is not None:
        raise ValueError("A cluster brings its own workers: give a scheduler or workers, not both.")
    specs = [load_task(each) for each in _listed(list(TASKS) if tasks is None else tasks)]
    if not specs or len({each.name for each in specs}) < len(specs):
        raise ValueError("Give at least one task, and each only once.")
    budgets = _distinct("budgets", _listed(budgets), Budget)
    if not isinstance(seeds, Iterable):
        seeds = range(whole_number("seeds", seeds, 1, MOST_RUNS))
    named, seeds = _named(methods), _distinct("seeds", seeds, RunSeed)
    if (runs := len(named) * len(specs) * len(seeds) * len(budgets)) > MOST_RUNS:
        raise ValueError(f"These are {runs:,} runs, and at most {MOST_RUNS:,} are allowed.")
    for spec in specs:
        _ = spec.test_configs, spec.training.fixed_opponents()  # a wrong one fails now
    for method in named.values() if scheduler is None else ():
        if isinstance(method, Baseline) and method.extra:
            check_extra(*method.extra)
    sources = {(name, k): _source_of(each, k) for name, each in named.items() for k in budgets}
    trials = [
        Trial(name, spec, budget, seed, **sources[name, budget])
        for budget, seed, spec, name in itertools.product(budgets, seeds, specs, named)
    ]
    count = checked_threads(workers)
    with (
        tempfile.TemporaryDirectory() as scratch,
        progress_bar("benchmark", len(trials), progress and bool(trials)) as advance,
    ):
        outcomes = _outcomes(trials, Path(folder or scratch), count, scheduler, advance)
    stored = [
        each
        for each in (stored_baselines(specs) if baselines else ())
        if each.budget in budgets and each.method not in named
    ]
    return Benchmark([*outcomes, *stored], specs)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _distinct(what: str, values: Any, kind: Any) -> Any:
    some: Any = Annotated[tuple[kind, ...], Meta(min_length=1, max_length=MOST_RUNS)]
    return list(dict.fromkeys(checked(what, values, some)))


def _named(methods: Any) -> dict[str, Any]:
    is_a_table = isinstance(methods, Mapping)
    pairs = methods.items() if is_a_table else [(None, each) for each in _listed(methods)]
    named, labels = dict[str, Any](), {each.label: each for each in BASELINES.values()}
    for given_name, given in pairs:
        found = _found(given)
        for own_name, method in found.items():
            name = own_name if given_name is None else str(given_name)
            name += f" {own_name}" * (given_name is not None and len(found) > 1)
            if name in named or labels.get(name, method) is not method:
                raise ValueError(f"Two methods are called {name!r}. Give them other names.")
            named[name] = method
    return named


def _found(given: Any) -> dict[str, Any]:
    """The methods that it stands for, by their own names."""
    if source := script_agent(given):
        module = load_plugin(source.file)
        found, stem = methods_in(module), Path(source.file).stem
        if source.name:
            known = found | {k: v for k, v in vars(module).items() if k == source.name}
            found = {source.name: look_up("method", source.name, known)}
        if not found:
            raise ValueError(
                f"{source.file} has no method. Write a function mine(task, seed) that returns an "
                "agent, or a subclass of Learner or of Optimiser."
            )
        is_alone = len(found) == 1 and not source.name
        return {stem if is_alone else f"{stem}.{name}": each for name, each in found.items()}
    if isinstance(given, str):
        given = look_up("method", given, BASELINES)
    names = (getattr(given, each, None) for each in ("label", "name", "__name__"))
    return {next((each for each in names if isinstance(each, str)), "mine"): given}


def _source_of(method: Any, budget: Budget) -> dict[str, Any]:
    """What another process needs in order to run it, and a digest that changes with its code."""
    plugins, is_ours = loaded_plugins(), isinstance(method, Baseline)
    try:
        code = cloudpickle.dumps(as_method(method))
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise ValueError(
            f"A method runs in another process, and this one cannot be sent there: {error}. Make "
            "such objects within the method."
        ) from None
    file = getattr(getattr(method, "__code__", None), "co_filename", "")
    with contextlib.suppress(TypeError, OSError):
        file = file or inspect.getfile(method)
    own = [each for each in plugins if str(each.path) == file or isinstance(method, Mapping)]
    files = [path for each in own for path in (each.path, *each.helpers)]
    if not own and getattr(method, "__module__", "__main__") != "__main__" and not is_ours:
        files = [Path(file)] * Path(file).is_file()  # it is pickled by its name alone
    parts = [carrace_gym.__version__.encode(), *(path.read_bytes() for path in files)]
    tuned = [method.tuned(budget, each) for each in (False, True)] if is_ours else None
    parts.append(repr(tuned).encode() if is_ours else _CLASS_ID.sub(b"", code))
    return {
        "code": code,
        "digest": hashlib.sha256(b"".join(parts)).hexdigest(),
        "is_ours": is_ours,
        "file": file,
        "plugins": () if is_ours else tuple(str(each.path) for each in plugins),
        "path": (*map(os.path.abspath, sys.path), *(str(each.path.parent) for each in plugins)),
    }


def _file_of(trial: Trial) -> str:
    task = dataclasses.replace(trial.task, claim="", low=0.0, high=1.0)
    facts = trial.method, trial.digest, task
    words = re.sub(r"[^\w=+-]+", "_", f"{trial.method[:40]}-{task.name[:40]}", flags=re.ASCII)
    digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:10]
    return f"{words}-{trial.budget}-seed{trial.seed}-{digest}.json"


def _outcomes(
    trials: Sequence[Trial],
    folder: Path,
    workers: int,
    scheduler: str | None,
    advance: Callable[..., None],
) -> list[Outcome]:
    """Runs that the folder holds are not made again, unless they failed."""
    check_writable(folder)
    with working_in(folder):
        files = [folder / _file_of(trial) for trial in trials]
        waiting = [
            trial
            for trial, file in zip(trials, files, strict=True)
            if not file.exists() or read_outcome(file).error
        ]
        advance(len(trials) - len(waiting))
        if waiting:
            ended = run_on_cluster(waiting, scheduler) if scheduler else run_here(waiting, workers)
            with contextlib.closing(ended):
                for trial, outcome, log in ended:
                    write_outcome(outcome, file := folder / _file_of(trial))
                    if log:
                        write_text(file.with_suffix(".log"), log)
                    result = "failed" if outcome.score is None else f"{outcome.score:.1f}"
                    advance(1, status=f"{trial.method}, {trial.task.name}: {result}")
        return [read_outcome(file) for file in files]
