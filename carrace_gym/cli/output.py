"""Tables and JSON on standard output; progress and remarks on standard error."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import rich.box
import rich.table
from cyclopts import Parameter
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from carrace_gym.arena.tables import Table

AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON in place of tables.")]
Threads = Annotated[
    int | None, Parameter(help="By default one a core. Results do not depend on it.")
]
Rules = Annotated[str, Parameter(help="cec2007 or ring.")]
RaceSeed = Annotated[int, Parameter(help="Picks the races. None of them is ever trained on.")]
Track = Annotated[
    Path | None, Parameter(help="track-1 to track-5, or a CSV file with columns x and y.")
]

Circuits = Annotated[
    list[str] | None,
    Parameter(
        consume_multiple=True,
        help="Race on a circuit, or draw from several: names, CSV files, generated-7 or "
        "generated-0..99.",
    ),
]
Steps = Annotated[
    int | None, Parameter(help="The length of a race. By default 1000, or 700 on a circuit.")
]
Overwrite = Annotated[bool, Parameter(help="Replace the files that it writes, if they exist.")]
Plot = Annotated[Path | None, Parameter(help="Draw it to a .png, .svg or .pdf file.")]

Scheduler = Annotated[
    str | None,
    Parameter(help="Make the runs on the Dask cluster at this address, such as tcp://HOST:8786."),
]

_PIPED_WIDTH = 160


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def print_table(table: Table) -> None:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(table.header):
        grid.add_column(
            Text(heading), justify="right" if index and table.numeric else "left", overflow="fold"
        )
    for row in table.rows:
        grid.add_row(*map(Text, row))  # as Text, a name is never read as markup
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    console.print(Text(table.title, style="bold"), grid, sep="")
    if table.note:
        console.print(Text(table.note + "\n", style="dim"))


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


def check_plots(overwrite: bool, *paths: Path | None) -> None:
    """Before the work. Only a path that is given needs the render extra."""
    given = [path for path in paths if path is not None]
    if len({path.resolve() for path in given}) < len(given):
        raise ValueError("Each picture needs a file of its own.")
    for path in given:
        from carrace_gym.render.charts import check_picture

        check_picture(path, overwrite)


def save_plot(figure: Any, path: Path) -> None:
    from carrace_gym.render.charts import save_picture

    save_picture(figure, path)
    remark(f"Wrote {path}.")
