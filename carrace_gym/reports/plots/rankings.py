"""The benchmark's plots. Each has a panel for each ranking, and `narrow` stacks them."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypedDict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, PercentFormatter
from numpy.typing import ArrayLike

from carrace_gym.reports.plots.style import label, legend_below, new_figure, tidy
from carrace_gym.reports.rankings import MARKS, YOURS, Ranking
from carrace_gym.stats.aggregates import bootstrapped, interquartile_mean, performance_profile

# Learning is cool and evolution warm. The markers tell them apart without colour.
_LOOKS = {
    YOURS: (("#111827", "#16a34a", "#64748b"), "*hHd"),
    "learning": (("#1d4ed8", "#38bdf8", "#0d9488", "#7c3aed"), "osDp"),
    "evolution": (("#dc2626", "#f97316", "#eab308", "#ec4899", "#92400e", "#be123c"), "^v<>P8"),
    "hybrid": (("#a21caf",), "D"),
    "floor": (("#9ca3af",), "X"),
}
_SCORE = "normalised score"
_REFERENCE = "#475569"


class _Look(TypedDict):
    """How a method is drawn, under matplotlib's names."""

    color: str
    marker: str
    ms: float
    lw: float
    zorder: float


def _looks(rankings: Sequence[Ranking]) -> dict[str, _Look]:
    everyone = {(each.kind, each.name) for ranking in rankings for each in ranking.contenders}
    looks = {}
    for kind, (colours, markers) in _LOOKS.items():
        names = sorted((name for own, name in everyone if own == kind), reverse=kind == "learning")
        for name, colour, marker in zip(names, itertools.cycle(colours), itertools.cycle(markers)):
            size, width, level = (11, 2.6, 3) if kind == YOURS else (5.5, 1.4, 2)
            looks[name] = _Look(color=colour, marker=marker, ms=size, lw=width, zorder=level)
    return looks


def _panels(
    rankings: Sequence[Ranking],
    narrow: bool,
    height: float,
    legend: bool = True,
    sharex: bool = True,
) -> tuple[Figure, Iterable[tuple[Axes, Ranking]], dict[str, _Look]]:
    count = len(rankings)
    looks = _looks(rankings)
    columns = 1 if narrow else 2 * count
    below = 0.22 * math.ceil(len(looks) / columns) if legend else 0
    size = (4, height * count + below) if narrow else (max(5.5 * count, 7), height + below)
    figure = new_figure(*size)
    shape = (count, 1) if narrow else (1, count)
    all_axes = figure.subplots(*shape, squeeze=False, sharex=sharex, sharey=legend).ravel()
    for axes, ranking in zip(all_axes, rankings, strict=True):
        axes.set_title(ranking.title, size=11, loc="right" if narrow else "center")
        axes.tick_params(labelbottom=True)  # which sharing the axis takes from an upper panel
        tidy(axes)
    if legend:
        handles = [Line2D([], [], **look) for look in looks.values()]
        names = [label(name, 40) for name in looks]
        legend_below(figure, handles, names, columns)
    return figure, zip(all_axes, rankings, strict=True), looks


def ranking_plot(rankings: Sequence[Ranking], narrow: bool = False) -> Figure:
    rows = max(len(each.contenders) + len(each.references) for each in rankings)
    figure, panels, looks = _panels(rankings, narrow, 1.1 + 0.3 * rows, legend=False)
    for axes, ranking in panels:
        for row, each in enumerate(ranking.contenders):
            look = looks[each.name]
            axes.hlines(row, each.iqm.low, each.iqm.high, look["color"], lw=6, alpha=0.35)
            axes.plot(each.iqm.value, row, **look)
            if each.kind == YOURS:
                axes.axhspan(row - 0.5, row + 0.5, color="#fef3c7", zorder=0)
        references = [each for each in ranking.references if not each.failures]
        for row, each in enumerate(references, len(ranking.contenders)):
            axes.plot(each.iqm.value, row, "|", color=_REFERENCE, ms=10, mew=2)
            axes.axvline(float(each.iqm.value), color=_REFERENCE, ls=":", lw=1)
        names = [label(each.name, 36) for each in (*ranking.contenders, *references)]
        axes.set_yticks(range(len(names)), names, size=7 if narrow else 10)
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel="IQM")
    return figure


def task_plot(rankings: Sequence[Ranking], narrow: bool = False) -> Figure:
    tasks = rankings[0].tasks
    figure, panels, looks = _panels(rankings, narrow, 1 + 0.5 * len(tasks))
    heights = dict(zip(looks, np.linspace(-0.33, 0.33, len(looks) + 2)[1:-1] * 1.2, strict=True))
    for axes, ranking in panels:
        for each, row in itertools.product(ranking.contenders, range(len(tasks))):
            if not np.isnan(each.scores[:, row]).all():
                value, low, high = bootstrapped(interquartile_mean, each.normalised[:, row, None])
                y = row + heights[each.name]
                axes.hlines(y, low, high, looks[each.name]["color"], lw=1.2, alpha=0.6)
                axes.plot(value, y, **looks[each.name])
        for row in range(0, len(tasks), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f7", zorder=0)
        axes.grid(False, axis="y")
        axes.set_yticks(range(len(tasks)), [label(each) for each in tasks])
        axes.set(ylim=(len(tasks) - 0.5, -0.5), xlabel=f"{_SCORE} (IQM)")
    return figure


def profile_plot(rankings: Sequence[Ranking], narrow: bool = False) -> Figure:
    figure, panels, looks = _panels(rankings, narrow, 3.8)
    best = max(each.normalised.max() for ranking in rankings for each in ranking.contenders)
    thresholds = np.linspace(0, max(1.02 * best, 1), 81)
    for axes, ranking in panels:
        for each in ranking.contenders:
            profile = functools.partial(performance_profile, thresholds=thresholds)
            _line(axes, thresholds, bootstrapped(profile, each.normalised), looks[each.name], 10)
        axes.set(xlabel=_SCORE, ylabel="runs above that score")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def learning_plot(rankings: Sequence[Ranking], narrow: bool = False) -> Figure:
    figure, panels, looks = _panels(rankings, narrow, 3.8, sharex=False)
    for axes, ranking in panels:
        for each in ranking.contenders:
            points = np.moveaxis(each.curves, 2, 0)
            known = np.flatnonzero(~np.isnan(points).any(axis=(1, 2)))
            found = np.transpose([bootstrapped(interquartile_mean, points[at]) for at in known])
            _line(axes, np.take(MARKS, known) * (ranking.amount or 1), found, looks[each.name], 1)
        spent = ranking.unit if ranking.amount else "share of the budget"
        axes.set(xlabel=spent, ylabel=f"{_SCORE} (IQM)", xscale="log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if ranking.is_by_steps else "{x:g}")
    return figure


def _line(axes: Axes, x: ArrayLike, found: Iterable[ArrayLike], look: _Look, every: int) -> None:
    value, low, high = found
    axes.plot(x, value, markevery=every, **look)
    axes.fill_between(x, low, high, color=look["color"], alpha=0.12, linewidth=0)


BENCHMARK_PLOTS: dict[str, tuple[str, Callable[..., Figure]]] = {
    "ranking": ("Ranking", ranking_plot),
    "tasks": ("Each task", task_plot),
    "profiles": ("Performance profiles", profile_plot),
    "curves": ("Learning curves", learning_plot),
}
