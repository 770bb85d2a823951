"""Reading CSV files as spreadsheets save them."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

LARGEST_SHEET = 2**20  # bytes
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_SEPARATORS = (";", "\t", "|", ",")  # the comma last, since it may be a decimal mark
_UNIT = re.compile(r"[(\[][^(\[]*[)\]]$")
_BARE_UNIT = re.compile(r"[(\[]?(m|metres|meters|px|pixels)[)\]]?", re.IGNORECASE)

_Line = tuple[int, list[str]]  # its number, and its cells


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.path}, line {self.line}: {reason}")

    def number(self, column: str) -> float:
        text = self.cells[column].replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(text):
            raise self.refusal(f"{column} is {text[:40]!r}, not a number.")
        return float(text.replace(",", "."))


def read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """With a header, the columns are found by name, and what is above it is a title.

    With none, a row must have exactly these columns.
    """
    lines = _lines(path)
    heading = next((line for line in lines if set(columns) <= set(_names(line))), None)
    if heading is not None:
        if any(_names(heading).count(column) > 1 for column in columns):
            raise Row(path, heading[0], {}).refusal("a column's name appears twice.")
        places = [_names(heading).index(column) for column in columns]
        width = max(index for index, cell in enumerate(heading[1]) if cell) + 1
        for number, cells in lines[: lines.index(heading)]:
            if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > 1:
                raise Row(path, number, {}).refusal("there are numbers above the header.")
        # Files that have been pasted together repeat their header.
        lines = [line for line in lines if line[0] > heading[0] and line[1] != heading[1]]
        if lines and all(_BARE_UNIT.fullmatch(cell) for cell in lines[0][1] if cell):
            del lines[0]
    else:
        while lines and not any(_NUMBER.fullmatch(cell) for cell in lines[0][1]):
            _, cells = lines.pop(0)
            if set(columns) & set(_names((0, cells))):
                raise ValueError(f"{path}: the header {cells} must name {', '.join(columns)}.")
        indent = min((next(i for i, c in enumerate(cells) if c) for _, cells in lines), default=0)
        width = indent + len(columns)
        places = list(range(indent, width))
    if not lines:
        raise ValueError(f"{path} has no rows of data; each needs {', '.join(columns)}.")
    rows = []
    for number, cells in lines:
        padded = cells + [""] * width
        rows.append(
            Row(path, number, {name: padded[at] for name, at in zip(columns, places, strict=True)})
        )
        if any(cells[width:]):
            raise rows[-1].refusal(
                f"too many values in {cells}. A row needs {', '.join(columns)}; "
                "other columns need a header."
            )
    return rows


def _names(line: _Line) -> list[str]:
    return [_UNIT.sub("", cell).strip("# ").lower() for cell in line[1]]


def _lines(path: Path) -> list[_Line]:
    """Those that are not blank."""
    if path.stat().st_size > LARGEST_SHEET:
        raise ValueError(f"{path} is too large (over {LARGEST_SHEET >> 20} MiB).")
    # Only titles hold letters beyond ASCII, so one that does not decode does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV (UTF-8).")
    texts = text.split("\n")
    data = [each for each in texts if re.search(r"\d", each)]
    usual = (mark for mark in _SEPARATORS if 2 * sum(mark in each for each in data) > len(data))
    reader = csv.reader(texts, delimiter=next(usual, ","), skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Row(path, reader.line_num, {}).refusal(f"{error}.") from None
    return [line for line in lines if any(line[1])]
