"""The plot of Pareto fronts."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from carrace_gym.reports.plots.style import label, legend_below, logarithmic, panels, tidy

Metrics = Mapping[str, float]

_LOGARITHMIC = ("histo1", "histo2", "likeness")
_MOST_PAIRS = 15


def front_plot(fronts: Mapping[str, Sequence[Metrics]], names: Sequence[str]) -> Figure:
    """A panel for each pair of the named metrics, as in figure 1 of Agapitos et al."""
    pairs = list(itertools.combinations(names, 2))[:_MOST_PAIRS] or [(names[0], names[0])]
    figure, all_axes = panels(len(pairs), columns=3, side=5 if len(pairs) == 1 else 3.5)
    for axes, (up, across) in zip(all_axes, pairs, strict=True):
        for members in fronts.values():
            points = np.array([(member[across], member[up]) for member in members])
            axes.plot(*points.T, "o", markersize=4, alpha=0.7)
        axes.set(xlabel=label(across), ylabel=label(up))
        for name, axis in ((across, axes.xaxis), (up, axes.yaxis)):
            if name in _LOGARITHMIC:
                logarithmic(axis)
        tidy(axes)
    if len(fronts) > 1:
        legend_below(figure, all_axes[0].lines, map(label, fronts), min(len(pairs), 3))
    return figure
