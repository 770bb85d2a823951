"""carrace analyse"""

from pathlib import Path

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import built_in_agent_name, load_agent
from carrace_gym.cli.options import NO_FLAGS, AsJson, Overwrite, Plot, RaceFlags, RaceSeed, Threads
from carrace_gym.cli.output import check_plots, save_plot, show
from carrace_gym.evaluation.scores import agent_name, first_race
from carrace_gym.evolve.front import holds_front, load_front
from carrace_gym.papers.diversity.analysis import behaviour, correlations, sensor_use
from carrace_gym.papers.diversity.family import Trees
from carrace_gym.papers.diversity.tables import behaviour_table
from carrace_gym.reports import plots
from carrace_gym.reports.conditions import Provenance
from carrace_gym.reports.tables import Table

_CORRELATED_RACES = 50


def command(
    agent: str,
    opponent: str | None = None,
    /,
    *,
    races: int = 200,
    seed: RaceSeed = 0,
    race: RaceFlags = NO_FLAGS,
    plot: Plot = None,
    traces: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Measure how a driver behaves, and how its steering and pedals correlate with each sensor.

    For an expression tree, it also prints the formulas and how often each input appears in them.

    Args:
        agent: Any agent. For a Pareto front, its highest scorer is measured, and the inputs are
            counted over all members.
        opponent: Any agent. By default the env's own opponent.
        races: How many races to measure. The correlations use the first 50.
        traces: Plot its path in the first race to a .png, .svg or .pdf file.
    """
    check_plots(overwrite, plot, traces)
    is_a_front = not built_in_agent_name(agent) and holds_front(Path(agent))
    front = load_front(agent) if is_a_front else None
    drivers = [each.agent for each in front.members] if front else [load_agent(agent)]
    driver = drivers[0]
    other = None if opponent is None else load_agent(opponent)
    options = race.settings()
    estimates = behaviour(driver, other, races, seed, threads=threads, **options)
    measures = {name: vars(each) for name, each in estimates.items()}
    found = correlations(driver, other, min(races, _CORRELATED_RACES), seed, **options)
    met = [agent_name(race.opponent(opponent))]
    provenance = Provenance.of(race.config(), races, seed, {agent: driver}, met)
    formulas, use = {}, {}
    if isinstance(driver, Controller) and isinstance(driver.family, Trees):
        formulas = driver.family.formulas(driver.genome)
        use = sensor_use(drivers)
    content = vars(provenance) | {"opponent": met[0], "measures": measures, "correlations": found}
    table = behaviour_table({agent: measures}, f"Opponent: {met[0]}; {provenance}")
    lines = (f"{name} = {formula}" for name, formula in formulas.items())
    content |= {"formulas": formulas, "sensor_use": use}
    show(as_json, content, table, _reliance_table(found, use), *lines)
    if plot:
        from carrace_gym.papers.diversity.plots import reliance_plot  # needs the render extra

        save_plot(reliance_plot(use, found), plot)
    if traces:
        save_plot(
            plots.trace_plot({agent: first_race(driver, other, seed=seed, **options)}), traces
        )


def _reliance_table(found: dict[str, dict[str, float | None]], use: dict[str, float]) -> Table:
    rows = [
        [
            name,
            *("" if each[name] is None else f"{each[name]:+.2f}" for each in found.values()),
            f"{use[name]:.3g}" if name in use else "",
        ]
        for name in found["drive"]
        if name in use or any(each[name] is not None for each in found.values())
    ]
    note = "Pearson's r, as a mean over races. Forward and right are positive."
    table = Table("Readings", ["Reading", "Drive", "Steer", "Named"], rows, note)
    return table if use else table.columns(range(3))
