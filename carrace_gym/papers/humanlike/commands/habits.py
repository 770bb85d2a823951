"""carrace habits"""

from pathlib import Path

from carrace_gym.agents.loading import load_agent
from carrace_gym.cli.options import NO_FLAGS, AsJson, Overwrite, RaceFlags, RaceSeed, Threads
from carrace_gym.cli.output import check_plots, save_plot, show
from carrace_gym.cli.sources import labelled, target_setting
from carrace_gym.evaluation.habits import HUMAN, Habits, recorded_habits, target_habits
from carrace_gym.evaluation.scores import agent_name
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.papers.humanlike.habits import habits
from carrace_gym.reports.conditions import Provenance
from carrace_gym.reports.tables import Table
from carrace_gym.rollout.recording import load_recordings, names_recordings

_ACTIONS = "↙↓↘←·→↖↑↗"


def command(
    *drivers: str,
    target: str = "human",
    races: int = 200,
    seed: RaceSeed = 0,
    race: RaceFlags = NO_FLAGS,
    plot: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Show the action histograms of agents or recordings, and how far they are from a target's.

    Args:
        drivers: Agents, recordings, or folders of recordings. Write LABEL=DRIVER to rename one.
        target: human (the player in Tan's thesis), human-1 to human-5 (that player on one track),
            or recordings.
        races: How many races each agent drives.
        plot: Plot the histograms, laid out like the arrow keys, to a .png, .svg or .pdf file.
    """
    check_plots(overwrite, plot)

    sources = labelled(drivers)
    config = race.config()
    wanted = target_habits(target_setting(target))
    agents = {
        label: load_agent(source)
        for label, source in sources.items()
        if not names_recordings(source, HUMAN) and source.removeprefix(BUILT_IN) not in HUMAN
    }
    if not agents:
        race.refuse("none of these drivers is an agent, so nothing is raced.")
    met = agent_name(race.opponent())
    provenance = Provenance.of(config, races, seed, agents, [met])

    def measured(label: str, source: str) -> Habits:
        if label in agents:
            options = {"threads": threads, "seed": seed, **race.settings()}
            return habits(agents[label], races, **options).mean()
        if (name := source.removeprefix(BUILT_IN)) in HUMAN:
            return HUMAN[name]
        return recorded_habits(load_recordings([source])).mean()

    found = {label: measured(label, source) for label, source in sources.items()}
    found[f"{target} (target)"] = wanted
    errors = {label: [float(e) for e in each.errors(wanted)] for label, each in found.items()}
    content = {
        label: each.plain()
        | {"errors": errors[label]}
        | (vars(provenance) if label in agents else {})
        for label, each in found.items()
    }
    rows = [
        [label, f"{each.score:.1f}", *(f"{n:,.0f}" for n in (*each.histo1, *errors[label]))]
        for label, each in found.items()
    ]
    note = "Steps with each action, in a race of 1000. Histo1 and Histo2 are squared errors."
    note += f" Opponent: {met}; {provenance}" if agents else ""
    header = ["Driver", "Score", *_ACTIONS, "Histo1", "Histo2"]
    show(as_json, content, Table("Habits", header, rows, note))
    if plot:
        from carrace_gym.papers.humanlike.plots import habits_plot  # needs the render extra

        save_plot(habits_plot(found), plot)
