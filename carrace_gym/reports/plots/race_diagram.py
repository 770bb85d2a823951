"""A race point by point, as in figure 4.4 of the thesis."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from carrace_gym.reports.plots.style import (
    CAR_COLOURS,
    GOLD,
    draw_circuit,
    draw_field,
    label,
    legend_below,
    new_figure,
    panels,
)
from carrace_gym.rollout.scene import Scene, shown_score
from carrace_gym.sim.field.waypoints import WAYPOINT_RADIUS

MOST_PANELS = 60
_COLUMNS = 6


def point_diagram(scenes: Sequence[Scene]) -> Figure:
    """A panel for each stretch between points, from a scene for each step.

    On a circuit there is one panel, with the whole race.
    """
    paths = np.array([[(car.x, car.y) for car in scene.cars] for scene in scenes])
    if scenes[0].circuit is not None:
        figure, (axes,) = panels(1, side=7)
        draw_circuit(axes, scenes[0].circuit, "")
        lines = [
            axes.plot(*path.T, color=colour, linewidth=0.9)[0]
            for path, colour in zip(paths.swapaxes(0, 1), CAR_COLOURS, strict=False)
        ]
        names = [f"{label(car.name)}: {shown_score(car.score)}" for car in scenes[-1].cars]
        legend_below(figure, lines, names, 4)
        return figure
    scores = [tuple(car.score for car in scene.cars) for scene in scenes]
    cuts = [0, *(step for step in range(1, len(scenes)) if scores[step] != scores[step - 1])]
    stretches = list(itertools.pairwise(cuts))[:MOST_PANELS] or [(0, len(scenes) - 1)]
    rows = math.ceil(len(stretches) / _COLUMNS)
    figure = new_figure(1.9 * _COLUMNS, 2.05 * rows + 0.45)
    for index, (start, end) in enumerate(stretches):
        axes = figure.add_subplot(rows, _COLUMNS, index + 1)
        first = scenes[start]
        stretch = paths[start : end + 1]
        between = " : " if len(first.cars) <= 4 else " "
        draw_field(axes, between.join(map(str, scores[end])), stretch)
        goal = axes.add_patch(Circle(first.waypoint, WAYPOINT_RADIUS, color=GOLD, alpha=0.7))
        marks = {"current waypoint": goal}
        if first.next_waypoint is not None:
            x, y = np.subtract(first.next_waypoint, WAYPOINT_RADIUS / 2)
            square = Rectangle((x, y), WAYPOINT_RADIUS, WAYPOINT_RADIUS, fill=False, color="grey")
            marks["next waypoint"] = axes.add_patch(square)
        lines = []
        for path, colour, marker in zip(
            stretch.swapaxes(0, 1), CAR_COLOURS, "+x1234|_", strict=False
        ):
            lines += axes.plot(*path.T, color=colour, marker=marker, markevery=[0], linewidth=1.2)
    names = [f"{label(car.name)}, from its mark" for car in first.cars]
    legend_below(figure, [*lines, *marks.values()], [*names, *marks], 4)
    return figure
