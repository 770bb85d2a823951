"""carrace habits"""

from pathlib import Path

from carrace_gym.arena.habits import HUMAN, Habits, habits, target_habits
from carrace_gym.arena.tables import Table
from carrace_gym.cli.output import (
    AsJson,
    Overwrite,
    RaceSeed,
    Rules,
    Threads,
    Track,
    check_plots,
    print_json,
    print_table,
    save_plot,
)
from carrace_gym.cli.sources import labelled, target_setting
from carrace_gym.human.recording import holds_recordings, load_recordings, recorded_habits

_ACTIONS = "↙↓↘←·→↖↑↗"


def command(
    *drivers: str,
    target: str = "human",
    races: int = 200,
    seed: RaceSeed = 0,
    rules: Rules = "cec2007",
    track: Track = None,
    plot: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Show the mean action histograms of agents or recordings, and their errors from a target.

    Parameters
    ----------
    drivers
        Agents, which drive alone; recordings, or folders of them. Each also as LABEL=DRIVER.
    target
        human (the thesis's player), human-1 to human-5 (on each track), or recordings.
    races
        For each agent.
    plot
        Draw the histograms, laid out like the arrow keys, to a .png, .svg or .pdf file.
    """
    check_plots(overwrite, plot)

    def measured(source: str) -> Habits:
        if source in HUMAN:
            return HUMAN[source]
        if holds_recordings(Path(source)):
            return recorded_habits(load_recordings([source])).mean()
        return habits(
            source, races, threads=threads, seed=seed, rules=rules, waypoints=track
        ).mean()

    wanted = target_habits(target_setting(target))
    found = {label: measured(source) for label, source in labelled(drivers).items()}
    found[f"{target} (target)"] = wanted
    errors = {label: [float(e) for e in each.errors(wanted)] for label, each in found.items()}
    if as_json:
        print_json(
            {label: each.plain() | {"errors": errors[label]} for label, each in found.items()}
        )
    else:
        rows = [
            [
                label,
                f"{each.score:.1f}",
                *(f"{n:.0f}" for n in each.histo1),
                *(f"{e:,.0f}" for e in errors[label]),
            ]
            for label, each in found.items()
        ]
        note = "Steps with each action, in a race of 1000. Histo1 and Histo2 are squared errors."
        print_table(Table("Habits", ["Driver", "Score", *_ACTIONS, "Histo1", "Histo2"], rows, note))
    if plot:
        from carrace_gym.arena.habit_plots import habits_figure

        save_plot(habits_figure(found), plot)
