"""Tables on standard output; progress and remarks on standard error."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from carrace_gym.cli.json_output import print_json
from carrace_gym.io.files import check_outputs
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIPED_WIDTH = 160


def show(as_json: bool, content: object, *shown: Table | str) -> None:
    """Print a verb's result: `content` as JSON, or else the tables and lines for people."""
    if as_json:
        print_json(content)
        return
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    for each in shown:
        if isinstance(each, str):
            print(each)
        else:
            each.print_to(console)


def remark(text: str) -> None:
    print(text, file=sys.stderr)


def check_plots(overwrite: bool, *paths: Path | None, beside: Sequence[Path | None] = ()) -> None:
    """Before the work: these, and the verb's other outputs. Only a plot needs the render extra."""
    check_outputs(overwrite, *paths, *beside)
    for path in filter(None, paths):
        plots.check_plot_path(path)


def save_plot(figure: "Figure", path: Path) -> None:
    plots.write_plot(figure, path)
    remark(f"Wrote {path}.")


@contextlib.contextmanager
def resumable() -> Iterator[None]:
    """For work that keeps what it has done, so that Ctrl-C can say how to carry on."""
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt("The same command carries on.") from None
