"""carrace analyse"""

from pathlib import Path
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.tree import Trees
from carrace_gym.arena.analysis import behaviour, correlations, sensor_use
from carrace_gym.arena.tables import Table, behaviour_table
from carrace_gym.cli.output import (
    AsJson,
    Circuits,
    Overwrite,
    Plot,
    RaceSeed,
    Rules,
    Steps,
    Threads,
    check_plots,
    print_json,
    print_table,
    save_plot,
)
from carrace_gym.evolve.front import holds_front, load_front

_CORRELATED_RACES = 50


def command(
    agent: str,
    /,
    opponent: str | None = None,
    *,
    circuit: Circuits = None,
    rules: Rules = "cec2007",
    races: int = 200,
    seed: RaceSeed = 0,
    max_episode_steps: Steps = None,
    plot: Plot = None,
    traces: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Show a driver's ten behaviour measures, and how its commands go with each reading.

    For a tree, also its formulas and how often they name each input.

    Parameters
    ----------
    agent
        Any agent. For a front: its highest scorer, with the inputs counted over all members.
    opponent
        By default it drives alone.
    races
        For the measures. The correlations take the first 50.
    traces
        Draw its first race to a .png, .svg or .pdf file: blue forward, and red in reverse.
    """
    check_plots(overwrite, plot, traces)
    front = load_front(agent) if holds_front(Path(agent)) else None
    drivers = [each.agent for each in front.members] if front else [load_agent(agent)]
    driver, rival = drivers[0], None if opponent is None else load_agent(opponent)
    race: dict[str, Any] = {"circuit": circuit, "rules": rules, "seed": seed}
    race["max_episode_steps"] = max_episode_steps
    measures = {
        k: vars(v) for k, v in behaviour(driver, rival, races, threads=threads, **race).items()
    }
    found = correlations(driver, rival, min(races, _CORRELATED_RACES), **race)
    formulas, use = {}, {}
    if isinstance(driver, Controller) and isinstance(driver.family, Trees):
        formulas, use = driver.family.formulas(driver.genome), sensor_use(drivers)
    if as_json:
        content = {"measures": measures, "correlations": found}
        print_json(content | {"formulas": formulas, "sensor_use": use})
    else:
        print_table(behaviour_table({agent: measures}))
        print_table(_reliance_table(found, use))
        for name, formula in formulas.items():
            print(f"{name} = {formula}")
    if plot:
        from carrace_gym.arena.front_plots import reliance_figure

        save_plot(reliance_figure(use, found), plot)
    if traces:
        from carrace_gym import figures

        save_plot(figures.traces({agent: driver}, rival, **race), traces)


def _reliance_table(found: dict[str, dict[str, float | None]], use: dict[str, float]) -> Table:
    rows = [
        [name, *("" if each[name] is None else f"{each[name]:+.2f}" for each in found.values())]
        + ([f"{use[name]:.3g}" if name in use else ""] if use else [])
        for name in found["drive"]
        if name in use or any(each[name] is not None for each in found.values())
    ]
    note = "Pearson's r, as a mean over races. Forward and right are positive."
    return Table("Readings", ["Reading", "Drive", "Steer"] + ["Named"] * bool(use), rows, note)
