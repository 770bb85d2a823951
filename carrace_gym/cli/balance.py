"""carrace balance"""

from pathlib import Path

from carrace_gym.cli.json_output import print_json
from carrace_gym.cli.options import NO_FLAGS, RaceFlags
from carrace_gym.cli.output import (
    AsJson,
    Overwrite,
    RaceSeed,
    Threads,
    check_plots,
    print_table,
    progress_bar,
    save_plot,
)
from carrace_gym.evaluation.balance import balance


def command(
    agent: str,
    /,
    opponent: str,
    *,
    races: int = 5000,
    seed: RaceSeed = 0,
    race: RaceFlags = NO_FLAGS,
    plot: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Measure how evenly two agents are matched, on equal terms and from each seat in turn.

    Parameters
    ----------
    agent
        Any agent, such as rival or auc:learning_rate=0.2. Gaps are its score less the other's.
    opponent
        Any agent.
    races
        How many.
    plot
        Draw the gaps and the final genes to a .png, .svg or .pdf file.
    """
    check_plots(overwrite, plot)
    with progress_bar("race", races) as advance:
        options = {"threads": threads, "progress": advance, **race.arguments()}
        series = balance(agent, opponent, races, seed, **options)
    if as_json:
        rules = series.result.provenance.conditions["rules"]
        print_json({"agents": [agent, opponent], "rules": rules, **series.summary()})
    else:
        print_table(*series.tables())
    if plot:
        from carrace_gym.reports.balance_plot import balance_plot

        save_plot(balance_plot(series), plot)
