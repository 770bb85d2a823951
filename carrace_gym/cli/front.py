"""carrace front"""

from pathlib import Path

from carrace_gym import figures
from carrace_gym.agents.files import save_agent
from carrace_gym.cli.options import AsJson, Overwrite, Plot, Threads
from carrace_gym.cli.output import check_plots, remark, save_plot, show
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.merging import merge_fronts
from carrace_gym.reports.tables import metric_table


def command(
    *fronts: Path,
    merge: Path | None = None,
    pick: float | str | None = None,
    keep: float = 0.0,
    out: Path | None = None,
    plot: Plot = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """List, plot or merge Pareto fronts, or pick a member from one.

    Args:
        fronts: Folders of runs with several objectives, or their front.json files.
        merge: Race all their members again, and save the non-dominated ones in this file.
        pick: best (the highest score), human (the lowest imitation error), an objective such as
            min:wall_collisions, or a score to come nearest to.
        keep: Pick only among members with at least this fraction of the best score.
        out: The agent file to save the picked member in.
    """
    if not fronts or (pick is None) != (out is None) or (out and len(fronts) > 1 and not merge):
        raise ValueError("Give one or more fronts; or one, with both --pick and --out.")
    if keep and pick is None:
        raise ValueError("--keep limits what --pick may pick: give that too.")
    check_plots(overwrite, plot, beside=[out, merge])
    loaded = {str(path): load_front(path) for path in fronts}
    if merge:
        loaded = {str(merge): merge_fronts(loaded.values(), threads=threads)}
    first = next(iter(loaded.values()))
    picked = None if pick is None else first.pick(pick, keep)
    if plot:
        save_plot(figures.fronts(loaded), plot)
    if merge:
        first.save(merge)
        remark(f"Wrote {merge}.")
    if out and picked:
        save_agent(picked, out, overwrite)
        remark(f"Wrote {out}.")
    listing = {
        name: [each.figures for each in front.members if picked in (None, each.agent)]
        for name, front in loaded.items()
    }
    tables = (
        metric_table(name, dict(enumerate(members, 1)), loaded[name].shown, loaded[name].note)
        for name, members in listing.items()
    )
    show(as_json, listing, *tables)
