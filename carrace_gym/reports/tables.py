"""Tables of results, for the terminal, a notebook, the report and the docs."""

import io
import string
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from carrace_gym.reports.pages import page
from carrace_gym.stats.estimates import Estimate

Record: TypeAlias = Mapping[str, Any]  # plain data, as in JSON
# How a cell is written from a record: a format such as "{rating:.0f}", or a function.
Column: TypeAlias = str | Callable[[Record], str]

_TEXT_WIDTH = 120


def shown(fields: Record) -> str:
    return str(Estimate(**fields))


class _CellFormatter(string.Formatter):
    """As `str.format`, but None is left empty, and an estimate is written with its interval."""

    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, Mapping):
            return shown(value)
        return "" if value is None else format(value, format_spec)


def _cell(column: Column, record: Record) -> str:
    return column(record) if callable(column) else _CellFormatter().vformat(column, (), record)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    numeric: bool = True  # whether all columns but the first are set to the right

    @classmethod
    def of(
        cls, title: str, records: Iterable[Record], columns: Mapping[str, Column], note: str = ""
    ) -> Self:
        """A row for each record. `columns` go by their headings."""
        rows = [[_cell(column, record) for column in columns.values()] for record in records]
        return cls(title, list(columns), rows, note)

    def columns(self, kept: Sequence[int]) -> "Table":
        header, *rows = ([line[index] for index in kept] for line in (self.header, *self.rows))
        return replace(self, header=header, rows=rows)

    def print_to(self, console: Console) -> None:
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for index, heading in enumerate(self.header):
            to_the_right = index and self.numeric
            grid.add_column(
                Text(heading), justify="right" if to_the_right else "left", overflow="fold"
            )
        for row in self.rows:
            grid.add_row(*map(Text, row))  # as Text, a name is never read as markup
        console.print(Text(self.title, style="bold"), grid, sep="")
        if self.note:
            console.print(Text(self.note + "\n", style="dim"))


class Tabular(ABC):
    """A result that prints as the command prints it, and shows itself in a notebook."""

    @abstractmethod
    def tables(self) -> list[Table]: ...

    def __repr__(self) -> str:
        text = io.StringIO()
        console = Console(file=text, width=_TEXT_WIDTH, force_jupyter=False, color_system=None)
        for table in self.tables():
            table.print_to(console)
        return "\n".join(line.rstrip() for line in text.getvalue().rstrip().splitlines())

    def _repr_html_(self) -> str:
        return page("notebook_tables.html", tables=self.tables())


def metric_table(
    title: str,
    drivers: Mapping[int, Mapping[str, float]] | Mapping[str, Mapping[str, float]],
    columns: Sequence[str],
    note: str,
) -> Table:
    rows = [
        [str(name), *(number_text(each[column]) for column in columns)]
        for name, each in drivers.items()
    ]
    return Table(title, ["Driver", *columns], rows, note)


def number_text(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 else 2}f}"
