"""Tables on standard output; progress and remarks on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from carrace_gym.io.files import check_outputs
from carrace_gym.reports.tables import Table

AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON in place of tables.")]
Threads = Annotated[
    int | None, Parameter(help="By default one a core. Results do not depend on it.")
]
RaceSeed = Annotated[int, Parameter(help="Picks the races. None of them is ever trained on.")]
Overwrite = Annotated[bool, Parameter(help="Replace the files that it writes, if they exist.")]
Plot = Annotated[Path | None, Parameter(help="Draw it to a .png, .svg or .pdf file.")]

Scheduler = Annotated[
    str | None,
    Parameter(help="Make the runs on the Dask cluster at this address, such as tcp://HOST:8786."),
]

_PIPED_WIDTH = 160


def print_table(*tables: Table) -> None:
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    for table in tables:
        table.print_to(console)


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


def check_plots(overwrite: bool, *plots: Path | None, beside: Sequence[Path | None] = ()) -> None:
    """Before the work: these, and the verb's other outputs. Only a plot needs the render extra."""
    check_outputs(overwrite, *plots, *beside)
    for path in filter(None, plots):
        from carrace_gym.reports.plotting import check_plot_path

        check_plot_path(path)


def save_plot(figure: Any, path: Path) -> None:
    from carrace_gym.reports.plotting import write_plot

    write_plot(figure, path)
    remark(f"Wrote {path}.")
