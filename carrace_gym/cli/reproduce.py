"""carrace reproduce"""

import dataclasses
from collections import defaultdict
from pathlib import Path

from carrace_gym.cli.options import AsJson, Overwrite, Scheduler, Threads
from carrace_gym.cli.output import remark, resumable, show
from carrace_gym.experiments.catalogue import EXPERIMENTS, experiment_named
from carrace_gym.experiments.experiment import claim_table
from carrace_gym.experiments.reproduction import reproduce
from carrace_gym.reports.tables import Table


def command(
    *experiments: str,
    quick: bool = False,
    out: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """List the papers' experiments, or run some of them and write their tables and plots.

    Args:
        experiments: Their names, or all. If you give none, they are listed.
        quick: Use few races and short runs, only to check that the experiments work.
        out: The folder for the results and the runs. The default is results, or results-quick.
            Finished experiments in it are skipped. With --overwrite they are measured again, but
            their finished runs are still reused.
    """
    if not experiments:
        _list(as_json)
        return
    names = EXPERIMENTS if "all" in experiments else dict.fromkeys(experiments)
    chosen = [experiment_named(name) for name in names]
    folder = out or Path("results-quick" if quick else "results")
    with resumable():
        done = reproduce(
            chosen, folder, quick=quick, overwrite=overwrite, threads=threads, scheduler=scheduler
        )
    content = {}
    tables = []
    for each in chosen:
        result = done[each.name]["result"]
        claims = each.claims(result)
        content[each.name] = {**done[each.name], "claims": list(map(vars, claims))}
        table = claim_table(claims) if claims else next(iter(each.tables(result).values()))
        page = folder / each.name / "README.md"
        tables.append(dataclasses.replace(table, title=each.name, note=str(page)))
    show(as_json, content, *tables)
    if quick and not as_json:
        remark("This was the quick form: its numbers only show that the experiments run.")


def _list(as_json: bool) -> None:
    listing = []
    rows = defaultdict(list)
    for each in map(experiment_named, EXPERIMENTS):
        about = {"paper": each.paper, "summary": each.__doc__, "extras": each.extras}
        listing.append({"name": each.name, **about})
        rows[each.paper].append([each.name, str(each.__doc__)])
    tables = (
        Table(paper, ["Name", "Experiment"], own, numeric=False) for paper, own in rows.items()
    )
    show(as_json, listing, *tables)
