"""The plot of what a driver goes by."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from carrace_gym.reports.plots.style import BLUE, new_figure, tidy


def reliance_plot(
    use: Mapping[str, float], correlations: Mapping[str, Mapping[str, float | None]]
) -> Figure:
    """How often trees name each input, if they are trees; and each command's correlations."""
    bars: dict[str, Mapping[str, float | None]] = {"times named": use} if use else {}
    bars |= {f"correlation with {command}": each for command, each in correlations.items()}
    names = list(use) or list(correlations["drive"])
    figure = new_figure(3.2 * len(bars) + 1, 0.8 + 0.22 * len(names))
    all_axes = figure.subplots(1, len(bars), sharey=True, squeeze=False)[0]
    for axes, (title, values) in zip(all_axes, bars.items(), strict=True):
        axes.barh(names, [values.get(name) or 0 for name in names], color=BLUE)
        axes.set_title(title, size=10)
        if values is not use:
            axes.set_xlim(-1, 1)
        tidy(axes)
    all_axes[0].set_ylim(len(names) - 0.4, -0.6)
    return figure
