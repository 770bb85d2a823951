"""The plots of a comparison."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from carrace_gym.reports.comparison_tables import Summary, lead_matrix, overall_name
from carrace_gym.reports.curves import AXES, Curve
from carrace_gym.reports.plots.style import (
    BLUE,
    GOLD,
    RED,
    draw_circuit,
    draw_field,
    label,
    legend_below,
    logarithmic,
    new_figure,
    panels,
    tidy,
)
from carrace_gym.rollout.scene import shown_score
from carrace_gym.rollout.trajectories import Trajectories
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL
from carrace_gym.sim.field.waypoints import WAYPOINT_RADIUS
from carrace_gym.sim.observation.field import Obs
from carrace_gym.sim.rules import STEPS_PER_SECOND

_NARROW = 3.7  # inches: a phone's width
_MOST_NAMED_POINTS = 12  # more names would cover one another
_LINE_HEIGHT = 0.05  # of the axes
_LARGE_CIRCUIT = 2500  # pixels across
_KM_AN_HOUR = 3.6 * METRES_A_PIXEL * STEPS_PER_SECOND  # for a pixel a step
_AXIS_LABELS = {"steps": "env steps", "seconds": "wall time (s)"}
_MEASURE_LABELS = {"competition": "mean score", "solo": "score alone"}


def curve_plot(curves: Sequence[Curve], measure: str, narrow: bool = False) -> Figure:
    if narrow:
        figure = new_figure(_NARROW, 6 + 0.4 * len(curves))
        pair = figure.subplots(2, 1, sharey=True)
    else:
        figure = new_figure(11, 4.8)
        pair = figure.subplots(1, 2, sharey=True)
    for axes, axis in zip(pair, AXES, strict=True):
        for curve in curves:
            x = np.array(getattr(curve, axis))
            x, mean, margin = np.array([x, curve.mean, curve.margin], np.float64)[:, x > 0]
            (line,) = axes.plot(x, mean, marker=".", markersize=4)
            low = np.clip(mean - margin, curve.least, np.inf)
            axes.fill_between(x, low, mean + margin, color=line.get_color(), alpha=0.1, linewidth=0)
        axes.set_xlabel(_AXIS_LABELS[axis])
        logarithmic(axes.xaxis)
        tidy(axes)
    bands = ", with 95% interval" if any(len(curve.seeds) > 1 for curve in curves) else ""
    figure.supylabel(_MEASURE_LABELS.get(measure, f"score against {measure}") + bands, size=10)
    pair[0].set_ylim(bottom=0 if curves[0].least == 0 else None)
    labels = [
        label(each.label, 120) + (f" ({len(each.seeds)} seeds)" if len(each.seeds) > 1 else "")
        for each in curves
    ]
    labels = [textwrap.fill(each, 36, max_lines=3) for each in labels] if narrow else labels
    columns = 1 if narrow else max(1, min(4, 130 // max(map(len, labels))))
    legend_below(figure, pair[0].lines, labels, columns)
    return figure


def matrix_plot(summary: Summary) -> Figure:
    names, leads, most = lead_matrix(summary)
    side = 2.8 + 0.5 * len(names)
    figure = new_figure(side, side)
    axes = figure.subplots()
    axes.imshow(leads, cmap="RdBu", vmin=-most, vmax=most)
    for (row, column), lead in np.ndenumerate(leads):
        if row != column:
            colour = "white" if abs(lead) > 0.55 * most else "black"
            axes.text(column, row, f"{lead:+.1f}", ha="center", va="center", color=colour, size=9)
    labels = [label(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), labels)
    axes.set_title("Mean lead of the row over the column", size=11)
    axes.spines[:].set_visible(False)
    return figure


def pareto_plot(summary: Summary, narrow: bool = False) -> Figure:
    figure = new_figure(_NARROW if narrow else 7, 4.4)
    axes = figure.subplots()
    agents = summary["agents"]
    names = []
    for agent in agents:
        place = agent["microseconds_a_decision"], agent["competition_score"]["mean"]
        axes.plot(*place, "o", color=BLUE if agent["pareto_rank"] == 1 else "grey")
        if agent["pareto_rank"] == 1 or len(agents) <= _MOST_NAMED_POINTS:
            names.append((label(agent["name"], 14 if narrow else 32), place))
    axes.set(xlabel="microseconds to decide, each step", ylabel=overall_name(summary))
    logarithmic(axes.xaxis)
    axes.set_title("No agent is both better and faster than a blue one", size=9 if narrow else 11)
    axes.margins(x=0.15)
    tidy(axes)
    _name_points(axes, names)
    return figure


def _name_points(axes: Axes, names: Sequence[tuple[str, tuple[float, float]]]) -> None:
    """In a column beside the axes, each at its point's height or just below the name before it."""
    bottom, top = axes.get_ylim()
    height = 1.0
    line = {"arrowstyle": "-", "color": "#c3c9d6", "linewidth": 0.6, "relpos": (0, 0.5)}
    for rank, (name, place) in enumerate(sorted(names, key=lambda each: -each[1][1])):
        room = _LINE_HEIGHT * (len(names) - 1 - rank)  # for those that follow
        height = min(height, max((place[1] - bottom) / (top - bottom), room))
        axes.annotate(
            name,
            place,
            (1.02, height),
            textcoords="axes fraction",
            va="center",
            size=9,
            arrowprops=line,
            zorder=1,
        )
        height -= _LINE_HEIGHT


def trace_plot(traces: Mapping[str, Trajectories]) -> Figure:
    """Each agent's first race, with the other car grey. On a circuit the colour is the speed; in
    the open field, blue is forward and red is reverse."""
    largest = max(
        each.circuits[0].size.max() if each.circuits[0] else 0 for each in traces.values()
    )
    is_large = largest > _LARGE_CIRCUIT
    figure, all_axes = panels(len(traces), columns=2, side=5.5) if is_large else panels(len(traces))
    for axes, (name, trajectories) in zip(all_axes, traces.items(), strict=True):
        title = f"{label(name)}: {shown_score(trajectories.scores[-1, 0].item())}"
        circuit = trajectories.circuits[0]
        if circuit is not None:
            draw_circuit(axes, circuit, title)
        else:
            draw_field(axes, title, trajectories.cars[:, 0, :, :2])
            goals = trajectories.waypoints[:, 0]
            changes = np.r_[True, (goals[1:] != goals[:-1]).any(axis=1)]
            for number, (x, y) in enumerate(goals[changes], 1):
                axes.add_patch(Circle((x, y), WAYPOINT_RADIUS, color=GOLD, alpha=0.45, linewidth=0))
                axes.text(x, y, str(number), ha="center", va="center", size=7)
        own, *others = trajectories.cars[:, 0].swapaxes(0, 1)
        for other in others:
            axes.plot(*other[:, :2].T, color="grey", linewidth=0.6, zorder=1)
        segments = list(np.stack([own[:-1, :2], own[1:, :2]], axis=1))
        line = LineCollection(segments, linewidths=1.1, capstyle="round", zorder=3)
        if circuit is None:
            line.set_color(
                np.where(trajectories.observations[1:, 0, Obs.SPEED] < 0, RED, BLUE).tolist()
            )
        else:
            speeds = np.hypot(own[1:, 2], own[1:, 3]) * _KM_AN_HOUR
            line.set(array=speeds, cmap="turbo", clim=(0, 300), linewidth=2.2 if is_large else 1.5)
        axes.add_collection(line)
    if largest:
        figure.colorbar(line, ax=all_axes, label="km/h", shrink=0.6, aspect=25)
    return figure
