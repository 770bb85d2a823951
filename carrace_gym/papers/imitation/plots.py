"""Several drivers' speed and line round one lap."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from carrace_gym.reports.plots.style import CAR_COLOURS, label, new_figure, tidy


def lap_plot(laps: Mapping[str, Mapping[str, Sequence[float | None]]]) -> Figure:
    """For each driver, the `speed` and the `line` of a `LapProfile`."""
    figure = new_figure(8, 5)
    above, below = figure.subplots(2, sharex=True)
    for (name, lap), colour in zip(laps.items(), CAR_COLOURS, strict=False):
        for axes, values in ((above, lap["speed"]), (below, lap["line"])):
            places = 100 * (np.arange(len(values)) + 0.5) / len(values)
            axes.plot(places, np.array(values, float), color=colour, label=label(name))
    above.set(ylabel="km/h", ylim=(0, None))
    below.set(xlabel="% of the lap", ylim=(-1, 1), xlim=(0, 100))
    below.set_yticks([-1, 0, 1], ["right wall", "middle", "left wall"])
    figure.legend(handles=above.lines, loc="outside upper center", ncols=4, frameon=False)
    tidy(above)
    tidy(below)
    return figure
