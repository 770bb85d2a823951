"""carrace compare"""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from carrace_gym.cli.options import NO_FLAGS, AsJson, Overwrite, RaceFlags, RaceSeed, Threads
from carrace_gym.cli.output import remark, show
from carrace_gym.cli.sources import labelled
from carrace_gym.evaluation.comparison import compare, races_in
from carrace_gym.evaluation.entries import named_entries
from carrace_gym.evaluation.jobs import TIME_LIMIT
from carrace_gym.io.files import check_outputs, write_text
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports import plots
from carrace_gym.reports.curves import learning_curves
from carrace_gym.reports.pages import page
from carrace_gym.runtime.extras import check_extra
from carrace_gym.runtime.progress import progress_bar
from carrace_gym.runtime.versions import versions


def command(
    *agents: str,
    races: int | None = None,
    seed: RaceSeed = 0,
    race: RaceFlags = NO_FLAGS,
    tournament: bool = False,
    curves: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    measure: str | None = None,
    time_limit: float = TIME_LIMIT,
    html: Path | None = None,
    csv: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Race several agents on the same seeds: alone, against sensible and against combined.

    On a circuit, they race alone and against follower.

    An agent from a .py file forfeits if it raises, returns no action, exits or hangs, and the other
    agents go on. This is not a sandbox: such a file runs with your permissions.

    Args:
        agents: Names, agent files, run folders, Stable-Baselines3 zips or alice.py[:name]. Write
            LABEL=AGENT to rename one. By default the main bundled agents for the open field, or
            with --circuit those for circuits.
        races: How many races make each score. The default is 500, or fewer for each match of a
            tournament among many .py files.
        tournament: Also play a round robin, from both seats. --html implies it.
        curves: Run folders, whose learning curves go into the report and the JSON. Runs that differ
            only in their seed are drawn as one curve. If you give no agent and no option for races,
            nothing is raced, and there are only the curves.
        measure: What the curves show: competition (the default), solo, sensible, combined or
            follower.
        time_limit: The seconds that an agent from a .py file may take to load, or for one race.
        html: Write a self-contained report to this file.
        csv: Write a row for each agent to this file.
    """
    check_outputs(overwrite, html, csv)
    if curves and not (html or as_json):
        raise ValueError("Learning curves go into --html or --json; give one of them.")
    if measure and not curves:
        raise ValueError("--measure is for the learning curves: give --curves too.")
    if html:
        check_extra("render")
    measure = measure or "competition"
    lines = learning_curves(curves or [], measure)
    drawn = {"measure": measure, "curves": list(map(vars, lines))} if lines else {}
    if lines and not (agents or races or tournament or csv or race.settings()):
        show(as_json, drawn)
        if html:
            report = page(
                "curves.html", curves=lines, measure=measure, plots=plots, versions=versions()
            )
            write_text(html, report)
            remark(f"Wrote {html}.")
        return
    ground = race.config().ground
    entries = named_entries(labelled(agents) or [BUILT_IN + name for name in ground.league])
    tournament = tournament or (html is not None and len(entries) > 1)
    with progress_bar("race", races_in(entries, races, tournament, ground)) as advance:
        options: dict[str, Any] = {"threads": threads, "time_limit": time_limit, **race.settings()}
        result = compare(entries, races, seed, tournament=tournament, progress=advance, **options)
    show(as_json, result.summary() | drawn, *result.tables())
    if csv:
        result.save_csv(csv, overwrite)
        remark(f"Wrote {csv}.")
    if html:
        result.save_html(html, overwrite, curves=curves or [], measure=measure)
        remark(f"Wrote {html}.")
    if not result:
        raise ValueError("Every entry has forfeited.")
