"""The plots of driving habits."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from carrace_gym.evaluation.habits import Habits
from carrace_gym.reports.plots.style import BLUE, label, new_figure
from carrace_gym.sim.rules import RACE_STEPS
from carrace_gym.sim.state.arrays import Numbers


def _keypad(axes: Axes, counts: Numbers, size: int) -> None:
    axes.imshow(np.sqrt(counts), cmap="Greys", vmin=0, vmax=np.sqrt(RACE_STEPS / 2))
    for (row, column), count in np.ndenumerate(counts):
        if count >= 0.5:
            colour = "white" if count > RACE_STEPS / 7 else "black"
            axes.text(
                column, row, f"{count:.0f}", ha="center", va="center", size=size, color=colour
            )
    cell = len(counts) // 3
    for edge in (cell - 0.5, 2 * cell - 0.5):
        axes.axhline(edge, color=BLUE, linewidth=0.8)
        axes.axvline(edge, color=BLUE, linewidth=0.8)
    middles = np.arange(3) * cell + (cell - 1) / 2
    axes.set_xticks(middles, ["left", "straight", "right"], size=8)
    axes.set_yticks(middles, ["forward", "coast", "back"], size=8, rotation=90, va="center")
    axes.tick_params(length=0)


def keyboard_layout(habits: Habits) -> tuple[Numbers, Numbers]:
    """Histo1 as the arrow keys lie. Histo2 has such a keypad of next actions for each action."""
    nested = habits.histo2.reshape(3, 3, 3, 3)[::-1, :, ::-1]
    return habits.histo1.reshape(3, 3)[::-1], nested.transpose(0, 2, 1, 3).reshape(9, 9)


def habits_plot(drivers: Mapping[str, Habits]) -> Figure:
    """Figures 6.2 to 6.6 of the thesis, from each driver's mean `Habits`."""
    figure = new_figure(3.1 * len(drivers) + 0.4, 6.5)
    panels = figure.subplots(2, len(drivers), squeeze=False)
    for (first, second), (name, habits) in zip(panels.T, drivers.items(), strict=True):
        histo1, histo2 = keyboard_layout(habits)
        _keypad(first, histo1, size=12)
        _keypad(second, histo2, size=7)
        first.set_title(f"{label(name)}: {habits.score:.1f} points", size=11)
    panels[0, 0].set_ylabel("Histo1: steps with each action")
    panels[1, 0].set_ylabel("Histo2: within each, the next action")
    return figure
