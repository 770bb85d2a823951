"""carrace bench"""

from carrace_gym.arena.footprint import footprint
from carrace_gym.arena.speed import CONTESTS, measure
from carrace_gym.arena.tables import Table
from carrace_gym.checks import real_number
from carrace_gym.cli.output import AsJson, print_json, print_table, progress_bar
from carrace_gym.evolve.timing import thesis_run_seconds
from carrace_gym.runs import versions


def command(*, seconds: float = 3.0, quick: bool = False, as_json: AsJson = False) -> None:
    """Measure the speed beside Gymnasium's CartPole. Run it on an idle machine.

    Parameters
    ----------
    seconds
        The time spent on each ratio.
    quick
        Leave out the start-up times, the memory and the evolution runs.
    """
    real_number("seconds", seconds, 0, 3600)
    speeds, costs = [], {}
    with progress_bar("measure", len(CONTESTS) + (0 if quick else 2)) as advance:
        for contest in CONTESTS:
            speeds.append(measure(contest, seconds))
            advance(1)
        if not quick:
            costs = footprint()
            advance(1)
            costs |= thesis_run_seconds()
            advance(1)
    if as_json:
        print_json({"speeds": list(map(vars, speeds)), "costs": costs, "versions": versions()})
        return
    rows = [
        [
            speed.ours,
            f"{speed.steps_per_second / 1e6:.2f}",
            speed.yardstick,
            f"{speed.yardstick_steps_per_second / 1e6:.2f}",
            f"{speed.ratio:.2f}",
            f"{speed.target:g}",
        ]
        for speed in speeds
    ]
    header = ["Ours", "M steps/s", "Against", "M steps/s", "Ratio", "Aim"]
    print_table(Table("Speed", header, rows, "On one thread unless it says otherwise."))
    if costs:
        print_table(Table("Costs", ["What", ""], [[k, f"{v:,.2f}"] for k, v in costs.items()]))
