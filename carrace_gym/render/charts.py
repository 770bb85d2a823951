"""The look that all plots share."""

from pathlib import Path
from typing import Any

from carrace_gym.checks import unknown
from carrace_gym.extras import needs_extra
from carrace_gym.sim.rules import FIELD
from carrace_gym.storage import atomic, check_free

with needs_extra("render"):
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

BLUE, RED, GOLD = "#2563eb", "#dc2626", "#f5b90b"
_LONGEST_LABEL = 32
_KINDS = (".png", ".svg", ".pdf")


def label(name: str) -> str:
    """A name as matplotlib must be given it to draw it as it is."""
    short = name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :]
    return short.replace("$", r"\$")


def tidy(axes: Any) -> None:
    axes.grid(alpha=0.25)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def draw_field(axes: Any, title: str) -> None:
    axes.add_patch(Rectangle((0, 0), FIELD, FIELD, color="#f1f3f7", zorder=0))
    axes.set(xlim=(-40, FIELD + 40), ylim=(FIELD + 40, -40), aspect="equal")
    axes.set_title(title, size=10, pad=0)
    axes.set_axis_off()


def check_picture(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _KINDS:
        raise unknown("kind of picture", path.suffix, _KINDS)
    check_free(path, overwrite)


def save_picture(figure: Figure, path: Path, dpi: int = 110) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, dpi=dpi)
