"""The plots of a series between two agents."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from carrace_gym.papers.adaptive.balance import Balance
from carrace_gym.papers.adaptive.tables import CLOSE, WIDEST_GAP
from carrace_gym.reports.plots.style import BLUE, RED, label, new_figure, tidy


def balance_plot(series: Balance) -> Figure:
    """Figures 5.8, 5.11 and 5.14 of the thesis, from what `carrace_gym.balance` returns."""
    names = series.result.names
    learners = [(name, genes) for name, genes in zip(names, series.learned, strict=True) if genes]
    figure = new_figure(5 * (2 + len(learners)), 4.2)
    spread, over_time, *boxes = figure.subplots(1, 2 + len(learners))
    figure.suptitle(f"{label(names[0])} against {label(names[1])}, {len(series.gaps):,} races")
    bars = series.summary()["distribution"]
    gaps = [bar["gap"] for bar in bars]
    shares = [bar["races"] / len(series.gaps) for bar in bars]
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
        axes.set(xlabel=f"what {label(name)} ends a race with", xlim=(-0.03, 1.03))
        axes.invert_yaxis()
    for axes in figure.axes:
        tidy(axes)
    return figure
