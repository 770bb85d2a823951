"""carrace front"""

from pathlib import Path

from carrace_gym.agents.files import save_agent
from carrace_gym.arena.tables import Table
from carrace_gym.cli.output import AsJson, print_json, print_table, remark
from carrace_gym.evolve.front import load_front
from carrace_gym.storage import check_free


def command(
    *fronts: Path,
    pick: float | str | None = None,
    out: Path | None = None,
    plot: Path | None = None,
    overwrite: bool = False,
    as_json: AsJson = False,
) -> None:
    """List, plot or pick from Pareto fronts.

    Parameters
    ----------
    fronts
        Folders of runs with several objectives, or their front.json files.
    pick
        best (the highest score), human (the lowest error), or a score to come nearest to.
    out
        The agent file to save the pick in.
    plot
        Draw the fronts to a .png, .svg or .pdf file.
    overwrite
        Replace those files if they exist.
    """
    if not fronts or (pick is None) != (out is None) or (out and len(fronts) > 1):
        raise ValueError("Give one or more fronts; or one, with both --pick and --out.")
    loaded = {str(path): load_front(path) for path in fronts}
    first = loaded[str(fronts[0])]
    if out:
        check_free(out, overwrite)
    if plot:
        from carrace_gym.arena.habit_plots import front_figure  # needs the render extra
        from carrace_gym.render.charts import check_picture, save_picture

        check_picture(plot, overwrite)
        if any(front.histograms != first.histograms for front in loaded.values()):
            raise ValueError("Fronts on different histograms share no plot.")
        points = {name: [(f.error(m), m.score) for m in f.members] for name, f in loaded.items()}
        save_picture(front_figure(points, " + ".join(first.histograms)), plot)
        remark(f"Wrote {plot}.")
    picked = None if pick is None else first.pick(pick)
    if out and picked:
        save_agent(picked, out, overwrite)
        remark(f"Wrote {out}.")
    listing = {
        name: [
            {"score": each.score, "histo1": each.histo1, "histo2": each.histo2}
            for each in front.members
            if picked in (None, each.agent)
        ]
        for name, front in loaded.items()
    }
    if as_json:
        print_json(listing)
        return
    note = "From the races that picked the members; carrace habits gives fresh figures."
    for name, members in listing.items():
        rows = [
            [f"{m['score']:.2f}", f"{m['histo1']:,.0f}", f"{m['histo2']:,.0f}"] for m in members
        ]
        print_table(Table(name, ["Score", "Histo1 error", "Histo2 error"], rows, note))
