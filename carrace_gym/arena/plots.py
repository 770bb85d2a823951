"""The figures of a comparison."""

from collections.abc import Mapping, Sequence

import numpy as np

from carrace_gym.arena.curves import AXES, Curve
from carrace_gym.arena.league import League
from carrace_gym.arena.traces import Trace
from carrace_gym.extras import needs_extra
from carrace_gym.render.charts import BLUE, GOLD, RED, draw_field, label, tidy
from carrace_gym.sim.waypoints import WAYPOINT_RADIUS

with needs_extra("render"):
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure
    from matplotlib.patches import Circle

_AXIS_LABELS = {"steps": "env steps", "seconds": "wall time (s)"}
_MEASURE_LABELS = {
    "competition": "CompetitionScore",
    "solo": "score alone",
    "sensible": "score against sensible",
    "combined": "score against combined",
}


def curve_figure(curves: Sequence[Curve], measure: str) -> Figure:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, axis in zip(panels, AXES, strict=True):
        for curve in curves:
            x, mean = np.array(getattr(curve, axis)), np.array(curve.mean)
            margin, shown = np.array(curve.margin, np.float64), x > 0
            (line,) = axes.plot(x[shown], mean[shown], marker=".", markersize=4)
            low, high = (mean - margin)[shown], (mean + margin)[shown]
            axes.fill_between(x[shown], low, high, color=line.get_color(), alpha=0.1, linewidth=0)
        axes.set(xscale="log", xlabel=_AXIS_LABELS[axis])
        tidy(axes)
    panels[0].set_ylabel(f"{_MEASURE_LABELS[measure]}, with 95% interval over seeds")
    panels[0].set_ylim(0, 1 + 1.1 * max(max(curve.mean) for curve in curves))
    labels = [f"{label(curve.label)}, n={len(curve.seeds)}" for curve in curves]
    figure.legend(panels[0].lines, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure


def matrix_figure(league: League) -> Figure:
    names = [placing["name"] for placing in league["placings"]]
    leads = np.full((len(names), len(names)), np.nan)
    for match in league["matches"]:
        row, column = names.index(match["first"]), names.index(match["second"])
        leads[row, column], leads[column, row] = match["lead"]["mean"], -match["lead"]["mean"]
    side = 2.8 + 0.5 * len(names)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes, most = figure.subplots(), max(1.0, float(np.nanmax(leads)))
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


def pareto_figure(league: League) -> Figure:
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes = figure.subplots()
    for agent in league["agents"]:
        place = agent["microseconds_a_decision"], agent["competition_score"]["mean"]
        axes.plot(*place, "o", color=BLUE if agent["pareto_rank"] == 1 else "grey")
        axes.annotate(label(agent["name"]), place, (6, -3), textcoords="offset points", size=9)
    axes.set(xscale="log", xlabel="µs a decision", ylabel="CompetitionScore")
    axes.set_title("Score against cost; blue has Pareto rank 1", size=11)
    axes.margins(x=0.15)
    tidy(axes)
    return figure


def trace_figure(traces: Mapping[str, Trace]) -> Figure:
    columns = min(4, len(traces))
    rows = -(-len(traces) // columns)
    figure = Figure(figsize=(2.75 * columns, 2.95 * rows), layout="constrained")
    for index, (name, trace) in enumerate(traces.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        draw_field(axes, f"{label(name)}: {len(trace.waypoints) - 1}")
        for number, (x, y) in enumerate(trace.waypoints, 1):
            axes.add_patch(Circle((x, y), WAYPOINT_RADIUS, color=GOLD, alpha=0.45, linewidth=0))
            axes.text(x, y, str(number), ha="center", va="center", size=7)
        segments = list(np.stack([trace.path[:-1], trace.path[1:]], axis=1))
        colours = np.where(trace.speeds[1:] < 0, RED, BLUE).tolist()
        axes.add_collection(
            LineCollection(segments, colors=colours, linewidths=1.2, capstyle="round")
        )
    return figure
