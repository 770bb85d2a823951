"""carrace balance"""

from pathlib import Path
from typing import Any

from carrace_gym.arena.balance import balance
from carrace_gym.arena.statistics import Estimate
from carrace_gym.arena.tables import Table, shown
from carrace_gym.cli.output import (
    AsJson,
    Overwrite,
    RaceSeed,
    Rules,
    Threads,
    check_plots,
    print_json,
    print_table,
    progress_bar,
    save_plot,
)
from carrace_gym.sim.field import IDLE_DISTANCE, IDLE_SPEED


def _tables(summary: dict[str, Any], names: tuple[str, str]) -> list[Table]:
    gap = summary["win_gap"]
    win_gap = Estimate(100 * gap["mean"], gap["margin"] and 100 * gap["margin"], None, gap["count"])
    sides = [
        ["Score", shown(summary["score"]), shown(summary["opponent_score"])],
        ["Won", f"{summary['won']:.1%}", f"{summary['lost']:.1%}"],
        ["Idle", *(f"{share:.1%}" for share in summary["idle"])],
    ]
    note = (
        f"{summary['races']:,} races, from each seat in turn. "
        f"Score gap {shown(summary['score_gap'])}; win gap {win_gap} percentage points; "
        f"{summary['drawn']:.1%} drawn. Idle: steps slower than {IDLE_SPEED:g} and over "
        f"{IDLE_DISTANCE:g} pixels from both waypoints."
    )
    places = {bar["gap"]: f"{bar['mean_place']:.2f}" for bar in summary["distribution"]}
    gaps = [
        [str(gap), f"{share:.1%}", places.get(gap, ""), places.get(-gap, "")]
        for gap, share in enumerate(summary["within"])
    ]
    spread = "A gap's place is where in the series it falls on average: near 0.5 if evenly spread."
    tables = [
        Table("Balance", ["", *names], sides, note),
        Table(
            "Score gaps", ["Gap", "Races within it", "Place of +gap", "Place of -gap"], gaps, spread
        ),
    ]
    for name, genes in zip(names, summary["final_genes"], strict=True):
        if genes:
            rows = [[gene, f"{mean:.2f}"] for gene, mean in genes.items()]
            tables.append(Table(f"Final genes of {name}", ["Gene", "Mean"], rows))
    return tables


def command(
    agent: str,
    /,
    opponent: str,
    *,
    races: int = 5000,
    seed: RaceSeed = 0,
    rules: Rules = "cec2007",
    plot: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Measure how evenly two agents are matched.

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
        series = balance(agent, opponent, races, seed, rules, threads, progress=advance)
    if as_json:
        print_json({"agents": [agent, opponent], "seed": seed, "rules": rules, **series.summary()})
    else:
        for table in _tables(series.summary(), (agent, opponent)):
            print_table(table)
    if plot:
        from carrace_gym.arena.balance_plot import balance_figure

        save_plot(balance_figure(series, (agent, opponent)), plot)
