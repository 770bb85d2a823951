"""Reading columns of numbers from CSV files as spreadsheets save them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

LARGEST_SHEET = 2**20  # bytes
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_SEPARATORS = (";", "\t", "|", ",")  # the comma last, since it may be a decimal mark
_UNIT = re.compile(r"\s*[(\[].*[)\]]$")

Row = tuple[int, list[str]]  # its line number, and its cells


def read_columns(path: Path, columns: Sequence[str]) -> dict[int, list[float]]:
    """The numbers of each row, by line number.

    With a header, the columns are found by name, and anything above it is a title. With none, a
    row must have exactly these columns.
    """
    rows = _rows(path)
    heading = next((row for row in rows if set(columns) <= set(_names(row))), None)
    if heading is not None:
        if any(_names(heading).count(column) > 1 for column in columns):
            raise ValueError(f"{path}, line {heading[0]}: a column's name appears twice.")
        places = [_names(heading).index(column) for column in columns]
        width = max(index for index, cell in enumerate(heading[1]) if cell) + 1
        titles, rows = rows[: rows.index(heading)], rows[rows.index(heading) + 1 :]
        for line, cells in titles:
            if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(columns):
                raise ValueError(f"{path}, line {line}: there are numbers above the header.")
    else:
        while rows and not any(_NUMBER.fullmatch(cell) for cell in rows[0][1]):
            rows.pop(0)
        indent = min((next(i for i, c in enumerate(cells) if c) for _, cells in rows), default=0)
        width = indent + len(columns)
        places = list(range(indent, width))
    if not rows:
        raise ValueError(f"{path} has no rows of numbers; each needs {', '.join(columns)}.")
    numbers = {}
    for line, cells in rows:
        if any(cells[width:]):
            raise ValueError(
                f"{path}, line {line}: too many values in {cells}. A row needs {', '.join(columns)}; "
                "other columns need a header."
            )
        cells += [""] * (width - len(cells))
        for column, place in zip(columns, places, strict=True):
            if not _NUMBER.fullmatch(cells[place]):
                raise ValueError(
                    f"{path}, line {line}: {column} is {cells[place]!r}, not a number."
                )
        numbers[line] = [float(cells[place].replace(",", ".")) for place in places]
    return numbers


def _names(row: Row) -> list[str]:
    return [_UNIT.sub("", cell).lstrip("# ").lower() for cell in row[1]]


def _rows(path: Path) -> list[Row]:
    """Those that are not blank."""
    if path.stat().st_size > LARGEST_SHEET:
        raise ValueError(f"{path} is too large (over {LARGEST_SHEET >> 20} MiB).")
    # Only titles can hold letters beyond ASCII, so one that does not decode does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV (UTF-8).")
    lines = text.split("\n")
    with_digits = [line for line in lines if re.search(r"\d", line)]
    separator = next(
        (
            mark
            for mark in _SEPARATORS
            if 2 * sum(mark in line for line in with_digits) > len(with_digits)
        ),
        ",",
    )
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}.") from None
    return [row for row in rows if any(row[1])]
