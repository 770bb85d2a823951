"""carrace balance"""

from pathlib import Path

from carrace_gym.cli.options import NO_FLAGS, AsJson, Overwrite, RaceFlags, RaceSeed, Threads
from carrace_gym.cli.output import check_plots, save_plot, show
from carrace_gym.papers.adaptive.balance import balance
from carrace_gym.runtime.progress import progress_bar


def command(
    agent: str,
    opponent: str,
    /,
    *,
    races: int = 5000,
    seed: RaceSeed = 0,
    series: int = 1,
    race: RaceFlags = NO_FLAGS,
    plot: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Measure how evenly two agents are matched. They swap seats from race to race.

    Args:
        agent: Any agent, such as rival or auc:learning_rate=0.2. A gap is this agent's score minus
            the opponent's.
        opponent: Any agent.
        races: How many races to run.
        series: Run the races in series of this length, in which rival and auc-carried keep their
            memory.
        plot: Plot the gaps, and what the agents have learned, to a .png, .svg or .pdf file.
    """
    check_plots(overwrite, plot)
    with progress_bar("race", races) as advance:
        options = {"series": series, "threads": threads, "progress": advance, **race.settings()}
        found = balance(agent, opponent, races, seed, **options)
    content = {"agents": [agent, opponent], "rules": found.result.provenance.conditions["rules"]}
    show(as_json, content | found.summary(), *found.tables())
    if plot:
        from carrace_gym.papers.adaptive.plots import balance_plot  # needs the render extra

        save_plot(balance_plot(found), plot)
