"""carrace sweep"""

from pathlib import Path

from carrace_gym.cli.options import AsJson, Scheduler
from carrace_gym.cli.output import remark, resumable, show
from carrace_gym.io.run_folder import Run
from carrace_gym.reports.conditions import conditions_of_run
from carrace_gym.reports.sweep_table import sweep_table
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runtime.progress import progress_bar
from carrace_gym.sweeps.plan import Sweep
from carrace_gym.sweeps.running import Outcome, make_runs
from carrace_gym.validation.settings import build


def command(
    sweep: Path,
    /,
    *,
    out: Path | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Run evolve or train for each seed and each combination of settings in a TOML file.

    Args:
        sweep: The TOML file. It has the keys verb and seeds, and the tables settings, vary and
            variant.
        out: The folder for the runs. Finished runs in it are reused. By default it is under runs/,
            and named after the file.
        workers: The number of local processes. By default one for each core.
    """
    folder = out or Path("runs", sweep.stem)
    jobs = build(Sweep, read_recipe(sweep), "sweep").jobs(folder)
    with resumable(), progress_bar("sweep", len(jobs)) as advance:

        def report(outcome: Outcome) -> None:
            advance(1)
            if outcome.error is not None:
                remark(f"{outcome.folder.name} failed: {outcome.error}")

        outcomes = make_runs(folder, jobs, workers=workers, scheduler=scheduler, report=report)
    ends = [{} if each.error is not None else Run(each.folder).history()[-1] for each in outcomes]
    # The learning curve of a run on a track takes random waypoints.
    conditions = {job.label: conditions_of_run(job.settings) | {"waypoints": None} for job in jobs}
    content = [
        vars(each) | {"folder": str(each.folder), "end": end, "conditions": conditions[each.label]}
        for each, end in zip(outcomes, ends, strict=True)
    ]
    show(as_json, content, sweep_table(folder, content))
    if failed := sum(each.error is not None for each in outcomes):
        raise ValueError(
            f"{failed} of {len(outcomes)} runs failed. The same command tries them again."
        )
