"""A progress bar on standard error."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextlib.contextmanager
def progress_bar(label: str, total: float, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Yields a function that takes rich's `advance` or `completed`, and a `status` text."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, redirect_stdout=False, refresh_per_second=4, disable=not shown
    ) as bar:
        task = bar.add_task(label, total=total, status="")
        yield lambda advance=None, **changes: bar.update(task, advance=advance, **changes)
