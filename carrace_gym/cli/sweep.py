"""carrace sweep"""

import shlex
from pathlib import Path

from carrace_gym.cli.options import AsJson, Scheduler
from carrace_gym.cli.output import remark, show
from carrace_gym.io.run_folder import Run
from carrace_gym.reports.conditions import ALL_MATCHUPS, conditions_of_run, in_words
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runtime.progress import progress_bar
from carrace_gym.sim.config import ground_type
from carrace_gym.stats.estimates import estimate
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
    try:
        with progress_bar("sweep", len(jobs)) as advance:

            def report(outcome: Outcome) -> None:
                advance(1)
                if outcome.error is not None:
                    remark(f"{outcome.folder.name} failed: {outcome.error}")

            outcomes = make_runs(folder, jobs, workers=workers, scheduler=scheduler, report=report)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("The same command carries on.") from None
    ends = [{} if each.error is not None else Run(each.folder).history()[-1] for each in outcomes]
    # The learning curve of a run on a track takes random waypoints.
    conditions = {job.label: conditions_of_run(job.settings) | {"waypoints": None} for job in jobs}
    content = [
        vars(each) | {"folder": str(each.folder), "end": end, "conditions": conditions[each.label]}
        for each, end in zip(outcomes, ends, strict=True)
    ]
    matchups, rows = [name for name in ALL_MATCHUPS if any(name in end for end in ends)], []
    for label in conditions:
        own = [end for each, end in zip(outcomes, ends, strict=True) if each.label == label]
        scores = ([end[name] for end in own if name in end] for name in matchups)
        least = ground_type(conditions[label]["circuit"]).least_score
        cells = [str(estimate(each, least=least)) if each else "" for each in scores]
        rows.append(
            [label, f"{sum(map(bool, own))} of {len(own)}", *cells, in_words(conditions[label])]
        )
    note = (
        "The end of each learning curve, with 95% intervals over the seeds. For the curves: "
        f"carrace compare --curves {shlex.quote(str(folder))}/* --html report.html"
    )
    header = ["Settings", "Runs done", *matchups, "Conditions"]
    show(as_json, content, Table(str(folder), header, rows, note))
    if failed := sum(each.error is not None for each in outcomes):
        raise ValueError(
            f"{failed} of {len(outcomes)} runs failed. The same command tries them again."
        )
