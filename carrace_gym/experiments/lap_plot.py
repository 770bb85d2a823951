"""Several drivers' lines round a lap."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from carrace_gym.reports.plots.style import CAR_COLOURS, draw_circuit, label, legend_below, panels
from carrace_gym.sim.circuits.circuit import Circuit

_LONG_CIRCUIT, _CLOSE = 2000.0, 250.0  # pixels
_STANDING_START = 60  # steps


def line_plot(laps: Mapping[Circuit, Mapping[str, Sequence[Sequence[float]]]]) -> Figure:
    """For each circuit, some drivers' lines. A long one also has a close-up of its slowest bend."""
    views = [
        (circuit, lines, is_close)
        for circuit, lines in laps.items()
        for is_close in ([False, True] if circuit.size.max() > _LONG_CIRCUIT else [False])
    ]
    figure, all_axes = panels(len(views), 3, 3.6)
    for axes, (circuit, lines, is_close) in zip(all_axes, views, strict=True):
        draw_circuit(axes, circuit, "Its slowest bend" if is_close else label(circuit.name))
        paths = [np.array(line) for line in lines.values()]
        drawn = [
            axes.plot(*path.T, color=colour, linewidth=1.3, zorder=3)[0]
            for path, colour in zip(paths, CAR_COLOURS, strict=False)
        ]
        if is_close:
            under_way = paths[0][_STANDING_START:]
            x, y = under_way[np.hypot(*np.diff(under_way, axis=0).T).argmin()]
            axes.set(xlim=(x - _CLOSE, x + _CLOSE), ylim=(y + _CLOSE, y - _CLOSE))
    legend_below(figure, drawn, map(label, lines), len(drawn))
    return figure
