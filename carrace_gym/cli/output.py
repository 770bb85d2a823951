"""Tables on standard output; progress and remarks on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from carrace_gym.cli.json_output import print_json
from carrace_gym.io.files import check_outputs
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table

_PIPED_WIDTH = 160


def print_table(*tables: Table) -> None:
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    for table in tables:
        table.print_to(console)


def show(as_json: bool, content: Any, *shown: Table | str) -> None:
    """Print a verb's result: `content` as JSON, or else the tables and lines for people."""
    if as_json:
        print_json(content)
    for each in () if as_json else shown:
        if isinstance(each, str):
            print(each)
        else:
            print_table(each)


def remark(text: str) -> None:
    print(text, file=sys.stderr)


@contextlib.contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[..., None]]:
    """Yields a function that takes rich's `advance` or `completed`, and a `status` text."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=total, status="")
        yield lambda advance=None, **changes: bar.update(task, advance=advance, **changes)


def check_plots(overwrite: bool, *paths: Path | None, beside: Sequence[Path | None] = ()) -> None:
    """Before the work: these, and the verb's other outputs. Only a plot needs the render extra."""
    check_outputs(overwrite, *paths, *beside)
    for path in filter(None, paths):
        plots.check_plot_path(path)


def save_plot(figure: Any, path: Path) -> None:
    plots.write_plot(figure, path)
    remark(f"Wrote {path}.")
