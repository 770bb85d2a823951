"""The package's plots, for notebooks. Each function returns a matplotlib figure.

They need the render extra. `agents` is a list of any agents, or a dict from names to them.
"""

import os
import pkgutil
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import carrace_gym
from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.entries import Agents, named_agents
from carrace_gym.evaluation.scores import first_race
from carrace_gym.evolve.front import Front
from carrace_gym.reports import plots
from carrace_gym.reports.curves import learning_curves
from carrace_gym.runtime.extras import needs_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _papers_plot(name: str, data: object) -> "Figure":
    with needs_extra("render"):
        return cast("Figure", pkgutil.resolve_name(f"carrace_gym.papers.{name}")(data))


def traces(agents: Agents, opponent: AgentLike | None = None, **options: Any) -> "Figure":
    """Plot each agent's path in the first race that `evaluate` runs with these arguments."""
    other = None if opponent is None else carrace_gym.load_agent(opponent)
    named = named_agents(agents).items()
    return plots.trace_plot({name: first_race(agent, other, **options) for name, agent in named})


def curves(runs: Iterable[str | os.PathLike[str]], measure: str = "competition") -> "Figure":
    """Plot the learning curves in the folders `runs`. `measure` is "competition" or a matchup."""
    return plots.curve_plot(learning_curves(runs, measure), measure)


def head_to_head(agents: Agents, **options: Any) -> "Figure":
    """Plot the mean lead of each agent over each other. `options` are those of `tournament`."""
    return plots.matrix_plot(carrace_gym.tournament(agents, **options).summary())


def balance(agent: AgentLike, opponent: AgentLike, **options: Any) -> "Figure":
    """Plot the score gaps of `carrace_gym.balance`, which takes the same arguments."""
    series = carrace_gym.balance(agent, opponent, **options)
    return _papers_plot("adaptive.plots:balance_plot", series)


def habits(agents: Agents, **options: Any) -> "Figure":
    """Plot the action histograms of `carrace_gym.habits`, beside those of the thesis's player."""
    named = named_agents(agents).items()
    found = {name: carrace_gym.habits(agent, **options).mean() for name, agent in named}
    found["human"] = carrace_gym.target_habits()
    return _papers_plot("humanlike.plots:habits_plot", found)


def fronts(named: Mapping[str, Front]) -> "Figure":
    """Plot fronts by their names, in a panel for each pair of their objectives."""
    first, *others = named.values()
    if any(set(front.metric_names) != set(first.metric_names) for front in others):
        raise ValueError("Fronts on different objectives share no plot.")
    figures = {name: [each.figures for each in front.members] for name, front in named.items()}
    return plots.front_plot(figures, first.shown)
