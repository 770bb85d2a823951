"""The look that all plots share."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from carrace_gym.io.files import atomic
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL, Circuit
from carrace_gym.sim.circuits.gates import following
from carrace_gym.sim.rules import FIELD_SIZE
from carrace_gym.validation.checks import unknown

BLUE, RED, GOLD = "#2563eb", "#dc2626", "#f5b90b"
CAR_COLOURS = (RED, BLUE, "#16a34a", "#ea7c0c", "#9333ea", "#0d9488", "#db2777", "#64748b")
_ARROW = 0.14  # of a circuit's size
_KINDS = (".png", ".svg", ".pdf")


def label(name: str, longest: int = 32) -> str:
    """A name as matplotlib must be given it to draw it as it is."""
    short = name if len(name) <= longest else "…" + name[1 - longest :]
    return short.replace("$", r"\$")


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def legend_below(
    figure: Figure, marks: Iterable[Artist], labels: Iterable[str], columns: int
) -> None:
    figure.legend(marks, labels, loc="outside lower center", ncols=columns, frameon=False)


def tidy(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def logarithmic(axis: XAxis | YAxis) -> None:
    """With labels such as 0.3 and 10k, few enough not to overlap. Call it after drawing."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = axis.get_view_interval()
    steps = (1,) if high > 300 * low else (1, 3) if high > 10 * low else (1, 2, 3, 5)
    thousands = EngFormatter(sep="")
    axis.set(major_locator=LogLocator(subs=steps), minor_formatter=NullFormatter())
    axis.set_major_formatter(lambda value, _: thousands(value) if value >= 1000 else f"{value:g}")


def draw_field(axes: Axes, title: str, places: ArrayLike) -> None:
    """With room for all of `places`, whose last axis is (x, y), since cars can leave the field."""
    axes.add_patch(Rectangle((0, 0), FIELD_SIZE, FIELD_SIZE, color="#f1f3f7", zorder=0))
    points = np.vstack([np.reshape(places, (-1, 2)), (-20, -20), (FIELD_SIZE + 20,) * 2])
    (left, top), (right, bottom) = np.nanmin(points, axis=0) - 20, np.nanmax(points, axis=0) + 20
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_title(title, size=10, pad=0)
    axes.set_axis_off()


def draw_circuit(axes: Axes, circuit: Circuit, title: str) -> None:
    """Draw the road in pixels, with the start line and an arrow for the direction of travel."""
    ends = (circuit.left, following(circuit.left), following(circuit.right), circuit.right)
    axes.add_collection(PolyCollection(list(np.stack(ends, 1)), color="#e6e9f0", linewidth=0.3))
    for wall in (circuit.left, circuit.right):
        axes.plot(*np.vstack([wall, wall[:1]]).T, color="#566078", linewidth=0.7)
    axes.plot(*np.transpose([circuit.left[0], circuit.right[0]]), color=GOLD, linewidth=2.5)
    start = (circuit.left[0] + circuit.right[0]) / 2
    line = circuit.gates["line"][0]
    way = np.array([line["x"], line["y"]]) * (_ARROW * circuit.size.max())
    beside = circuit.left[0] - start
    tail = circuit.left[0] + beside * (np.hypot(*way) / np.hypot(*beside) / 4) - way / 2
    arrow = {"arrowstyle": "-|>", "color": "#566078", "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", tail + way, tail, arrowprops=arrow, annotation_clip=False)
    axes.update_datalim([tail, tail + way])
    axes.set_aspect("equal")
    axes.invert_yaxis()
    axes.set_title(title, size=10, pad=2)
    axes.set_axis_off()


def panels(count: int, columns: int = 4, side: float = 2.75) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = new_figure(side * columns, (side + 0.2) * rows)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def circuit_plot(circuits: Sequence[Circuit]) -> Figure:
    figure, all_axes = panels(len(circuits), columns=5, side=6 if len(circuits) == 1 else 2.3)
    for axes, circuit in zip(all_axes, circuits, strict=True):
        title = f"{label(circuit.name, 28)}\n{circuit.length * METRES_A_PIXEL:,.0f} m"
        draw_circuit(axes, circuit, title)
    return figure


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in _KINDS:
        raise unknown("kind of picture", path.suffix, _KINDS)


def write_plot(figure: Figure, path: Path, dpi: int = 110) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, dpi=dpi)


def write_pages(figures: Iterable[Figure], path: Path) -> None:
    """One PDF file, with a page for each."""
    with atomic(path) as partial, PdfPages(partial) as pages:
        for figure in figures:
            pages.savefig(figure)
