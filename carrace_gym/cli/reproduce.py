"""carrace reproduce"""

import dataclasses
from pathlib import Path
from typing import Any

from carrace_gym.cli.json_output import print_json
from carrace_gym.cli.options import AsJson, Overwrite, Scheduler, Threads
from carrace_gym.cli.output import print_table, remark, show
from carrace_gym.experiments.catalogue import EXPERIMENTS, experiment_named
from carrace_gym.experiments.experiment import PAPERS, RESULT, Experiment, claim_table
from carrace_gym.experiments.runner import Runner
from carrace_gym.io.files import check_writable
from carrace_gym.reports.tables import Table
from carrace_gym.runtime.extras import check_extra
from carrace_gym.runtime.progress import progress_bar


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
    for extra in dict.fromkeys(["render", *(extra for each in chosen for extra in each.extras)]):
        check_extra(extra)
    folder = out or Path("results-quick" if quick else "results")
    check_writable(folder)
    done = {} if overwrite else _finished(chosen, folder, quick)
    try:
        with progress_bar("reproduce", len(chosen)) as update:
            runner = Runner(
                folder / "runs", quick, threads, scheduler, lambda text: update(status=text)
            )
            for each in chosen:
                update(description=each.name, status="")
                if each.name not in done:
                    done[each.name] = each.run(runner, folder / each.name)
                update(1)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("The same command carries on.") from None
    claims = {each.name: each.claims(done[each.name]["result"]) for each in chosen}
    if as_json:
        print_json({name: done[name] | {"claims": list(map(vars, claims[name]))} for name in names})
        return
    for each in chosen:
        own = claims[each.name]
        table = (
            claim_table(own) if own else next(iter(each.tables(done[each.name]["result"]).values()))
        )
        print_table(
            dataclasses.replace(table, title=each.name, note=str(folder / each.name / "README.md"))
        )
    if quick:
        remark("This was the quick form: its numbers only show that the experiments run.")


def _finished(chosen: list[Experiment], folder: Path, quick: bool) -> dict[str, dict[str, Any]]:
    done = {}
    for each in chosen:
        if (file := folder / each.name / "result.json").exists():
            content = RESULT.read(file)
            if content["quick"] != quick:
                raise FileExistsError(
                    f"{file} is of the {'quick' if content['quick'] else 'full'} form. Choose "
                    "another folder, or ask to overwrite it."
                )
            if content.get("edition", 1) != each.edition:
                raise FileExistsError(
                    f"{file} was measured in another way, and its tables are beside it. Choose "
                    "another folder, or ask to overwrite it."
                )
            if file.with_name("README.md").exists():
                done[each.name] = content
        elif any(file.parent.glob("[!.]*")):
            raise FileExistsError(
                f"{file.parent} holds other files. Choose another folder, or ask to overwrite them."
            )
    return done


def _list(as_json: bool) -> None:
    listing = [
        {"name": each.name, "paper": each.paper, "summary": each.__doc__, "extras": each.extras}
        for each in map(experiment_named, EXPERIMENTS)
    ]
    tables = [Table(paper, ["Name", "Experiment"], [], numeric=False) for paper in PAPERS]
    for each in map(experiment_named, EXPERIMENTS):
        tables[PAPERS.index(each.paper)].rows.append([each.name, str(each.__doc__)])
    show(as_json, listing, *tables)
