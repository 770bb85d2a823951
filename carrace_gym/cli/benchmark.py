"""carrace benchmark"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from carrace_gym.benchmarking.budget import Budget, Division
from carrace_gym.benchmarking.running import benchmark
from carrace_gym.benchmarking.tasks import Suite
from carrace_gym.benchmarking.trial import TIME_LIMIT
from carrace_gym.cli.options import AsJson, Scheduler, Words
from carrace_gym.cli.output import remark, resumable, show
from carrace_gym.io.files import check_outputs
from carrace_gym.runtime.extras import MissingExtraError

_FILES = ("runs.csv", "tables.tex", "figures.pdf", "report.html")


def command(
    *methods: Annotated[str, Parameter(name="METHOD")],
    suite: Suite = "quick",
    division: Division = "open",
    validation: bool = False,
    beside: Words = (),
    tasks: Words = (),
    seeds: int = 3,
    budget: Budget | None = None,
    out: Path = Path("runs", "benchmark"),
    workers: int | None = None,
    scheduler: Scheduler = None,
    time_limit: float = TIME_LIMIT,
    as_json: AsJson = False,
) -> None:
    """Run your methods on the benchmark's tasks, and rank them against the stored baselines.

    Args:
        methods: A Python file with functions of (task, seed), or with Learner or Optimiser classes.
            Write FILE.py:NAME to pick one, or a baseline's name to run that baseline again. If you
            give none, only the baselines are shown.
        suite: quick has eight tasks of 5 s or 1,024,000 steps, and standard six of 60 s or 10
            million steps.
        division: In raw, a run fails if it changes the observation, the reward or the frame rate.
            In open it may, and the ranking shows what it used.
        validation: Test on the races that are meant for tuning. It shows no baselines.
        beside: Folders of other runs, such as a colleague's, to rank together with these.
        tasks: Of quick: solo, duel, sparse, noisy, delayed, continuous, physics and circuits. Of
            standard: duel, sparse, head-to-head, circuits, obstacles and physics.
        seeds: How many runs each method has on each task.
        budget: Rank only at equal env steps, or only at equal CPU time. By default it does both.
        out: The folder for runs.csv, tables.tex, figures.pdf and report.html, which are rewritten
            each time. Finished runs in it are reused, unless something that they read has changed.
        workers: The number of local processes. By default one for each core.
        time_limit: A run fails once it has gone so many seconds without a step.
    """
    outcomes = out / "outcomes"
    files = [out / name for name in _FILES]
    check_outputs(outcomes.is_dir(), *files)  # only its own earlier files are replaced
    budgets: tuple[Budget, ...] = (budget,) if budget else ("steps", "seconds")
    with resumable():
        result = benchmark(
            methods,
            tasks or None,
            seeds,
            suite=suite,
            division=division,
            validation=validation,
            budgets=budgets,
            folder=outcomes,
            beside=beside,
            workers=workers,
            scheduler=scheduler,
            time_limit=time_limit,
        )
    show(as_json, result.rows(), *result.tables())
    for file in files:
        try:
            result.save(file, overwrite=True)
            remark(f"Wrote {file}.")
        except MissingExtraError as error:
            file.unlink(missing_ok=True)  # it would be that of other runs
            remark(f"No {file.name}: {error}")
    if failed := [run for run in result.own_runs if run.error]:
        raise ValueError(
            f"{len(failed)} run(s) failed. What they printed is in {outcomes}, and the same "
            "command tries them again."
        )
