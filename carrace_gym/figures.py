"""The package's plots as matplotlib figures, for notebooks. This needs the render extra."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import carrace_gym
from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.entries import Agents, named_agents
from carrace_gym.evaluation.scores import first_race
from carrace_gym.evolve.front import Front
from carrace_gym.reports import balance_plot, comparison_plots, front_plots, habit_plots
from carrace_gym.reports.curves import learning_curves

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def traces(agents: Agents, opponent: AgentLike | None = None, **options: Any) -> "Figure":
    """Each agent's path in the first race of `evaluate` with these arguments."""
    rival = None if opponent is None else carrace_gym.load_agent(opponent)
    named = named_agents(agents).items()
    return comparison_plots.trace_plot(
        {name: first_race(agent, rival, **options) for name, agent in named}
    )


def curves(runs: Iterable[str | os.PathLike[str]], measure: str = "competition") -> "Figure":
    """The learning curves of runs' folders."""
    return comparison_plots.curve_plot(learning_curves(runs, measure), measure)


def head_to_head(agents: Agents, **options: Any) -> "Figure":
    """The mean lead of each agent over each other. `options` are those of `tournament`."""
    return comparison_plots.matrix_plot(carrace_gym.tournament(agents, **options).summary())


def balance(agent: AgentLike, opponent: AgentLike, **options: Any) -> "Figure":
    """The score gaps of `carrace_gym.balance`."""
    series = carrace_gym.balance(agent, opponent, **options)
    return balance_plot.balance_plot(series)


def habits(agents: Agents, **options: Any) -> "Figure":
    """Their action histograms, beside those of the thesis's player."""
    named = named_agents(agents).items()
    found = {name: carrace_gym.habits(agent, **options).mean() for name, agent in named}
    return habit_plots.habits_plot(found | {"human": carrace_gym.target_habits()})


def fronts(named: Mapping[str, Front]) -> "Figure":
    """A panel for each pair of their objectives."""
    first, *others = named.values()
    if any(set(front.metric_names) != set(first.metric_names) for front in others):
        raise ValueError("Fronts on different objectives share no plot.")
    figures = {name: [each.figures for each in front.members] for name, front in named.items()}
    return front_plots.front_plot(figures, first.shown)
