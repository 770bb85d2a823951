"""The figures of a comparison."""

from collections.abc import Mapping, Sequence

import numpy as np

from carrace_gym.arena.balance import CLOSE, WIDEST_GAP, Balance
from carrace_gym.arena.curves import AXES, Curve
from carrace_gym.arena.habits import Habits
from carrace_gym.arena.league import League
from carrace_gym.arena.traces import Trace
from carrace_gym.extras import needs_extra
from carrace_gym.render.charts import BLUE, GOLD, RED, draw_field, label, tidy
from carrace_gym.sim.rules import RACE_STEPS
from carrace_gym.sim.waypoints import WAYPOINT_RADIUS

with needs_extra("render"):
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure
    from matplotlib.patches import Circle
    from matplotlib.ticker import MaxNLocator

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
            axes.fill_between(x[shown], low, high, color=line.get_color(), alpha=0.15, linewidth=0)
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


def balance_figure(series: Balance, names: tuple[str, str]) -> Figure:
    """Figures 5.8, 5.11 and 5.14 of the thesis."""
    learners = [(name, genes) for name, genes in zip(names, series.learned, strict=True) if genes]
    figure = Figure(figsize=(5 * (2 + len(learners)), 4.2), layout="constrained")
    spread, over_time, *boxes = figure.subplots(1, 2 + len(learners))
    figure.suptitle(f"{label(names[0])} against {label(names[1])}, {len(series.gaps):,} races")
    bars = series.summary()["distribution"]
    gaps, shares = [bar["gap"] for bar in bars], [bar["races"] / len(series.gaps) for bar in bars]
    spread.bar(
        gaps, 100 * np.array(shares), color=[BLUE if abs(g) <= CLOSE else "grey" for g in gaps]
    )
    spread.set(xlabel=f"score gap (blue: within {CLOSE})", ylabel="% of races")
    spread.xaxis.set_major_locator(MaxNLocator(integer=True))
    over_time.plot(series.gaps, ".", color="grey", alpha=0.3, markersize=3, rasterized=True)
    common = [bar for bar in bars if abs(bar["gap"]) <= WIDEST_GAP]
    places = [bar["mean_place"] * len(series.gaps) for bar in common]
    over_time.plot(places, [bar["gap"] for bar in common], "o-", color=RED, markersize=4)
    over_time.set(xlabel="race (red: the mean place of each gap)", ylabel="score gap")
    over_time.yaxis.set_major_locator(MaxNLocator(integer=True))
    for axes, (name, genes) in zip(boxes, learners, strict=True):
        axes.boxplot(
            list(genes.values()),
            tick_labels=[gene.replace("_", " ") for gene in genes],
            orientation="horizontal",
            showmeans=True,
        )
        axes.set(xlabel=f"final genes of {label(name)}", xlim=(-0.03, 1.03))
        axes.invert_yaxis()
    for axes in figure.axes:
        tidy(axes)
    return figure


def _keypad(axes: Any, counts: Any, size: int) -> None:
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


def keyboard_layout(habits: Habits) -> tuple[Any, Any]:
    """Histo1 as the arrow keys lie. Histo2 has such a keypad of next actions for each action."""
    nested = habits.histo2.reshape(3, 3, 3, 3)[::-1, :, ::-1]
    return habits.histo1.reshape(3, 3)[::-1], nested.transpose(0, 2, 1, 3).reshape(9, 9)


def habits_figure(drivers: Mapping[str, Habits]) -> Figure:
    """Figures 6.2 to 6.6 of the thesis."""
    figure = Figure(figsize=(3.1 * len(drivers) + 0.4, 6.5), layout="constrained")
    panels = figure.subplots(2, len(drivers), squeeze=False)
    for (first, second), (name, habits) in zip(panels.T, drivers.items(), strict=True):
        histo1, histo2 = keyboard_layout(habits)
        _keypad(first, histo1, size=12)
        _keypad(second, histo2, size=7)
        first.set_title(f"{label(name)}: {habits.score:.1f} points", size=11)
    panels[0, 0].set_ylabel("Histo1: steps with each action")
    panels[1, 0].set_ylabel("Histo2: within each, the next action")
    return figure


def front_figure(fronts: Mapping[str, Sequence[tuple[float, float]]], error: str) -> Figure:
    """Each front is a list of (error, score)."""
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    axes = figure.subplots()
    lines = [
        axes.plot(*np.transpose(sorted(points)), "o-", markersize=4, drawstyle="steps-post")[0]
        for points in fronts.values()
    ]
    axes.set(xscale="log", xlabel=f"squared error of {error}", ylabel="score")
    axes.legend(lines, [label(name) for name in fronts], frameon=False)
    tidy(axes)
    return figure
