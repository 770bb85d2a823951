"""Reading CSV files as spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

LARGEST_CSV = 2**20  # bytes
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
# For each decimal mark, a number whose thousands are set off by the other mark.
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
# A no-break space between thousands, or what is left of one that was not saved as UTF-8.
_SPACED = re.compile(r"(?<=\d)[\xa0\u202f\u2009\ufffd](?=\d{3}\b)")
_SEPARATORS = (";", "\t", "|", ",")  # the comma last, since it may be a decimal mark
_UNIT = re.compile(r"[(\[]([^(\[]*)[)\]]$")


class _Line(NamedTuple):
    number: int
    cells: list[str]


def _refusal(path: Path, line: int, reason: str) -> ValueError:
    return ValueError(f"{path}, line {line}: {reason}")


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]
    decimal_marks: str  # those that the file may have

    def refusal(self, reason: str) -> ValueError:
        return _refusal(self.path, self.line, reason)

    def number(self, column: str) -> float:
        text = self.cells[column]
        values = _values(text)
        if len(set(values.values())) > 1:
            values = {mark: values[mark] for mark in self.decimal_marks}
        if not values:
            raise self.refusal(f"{column} is {text[:40]!r}, not a number.")
        value, *others = sorted(set(values.values()))
        if others:
            raise self.refusal(
                f"{column} is {text!r}, which could be {value:g} or {others[0]:g}. Save the "
                "numbers with no thousands separator, and not with exactly three decimals."
            )
        return value


def _values(text: str) -> dict[str, float]:
    """What the text means under each decimal mark with which it is a number."""
    text = _SPACED.sub("", text).replace("\N{MINUS SIGN}", "-")
    values = {}
    for mark, other in ((".", ","), (",", ".")):
        if _GROUPED[mark].fullmatch(text) or (_NUMBER.fullmatch(text) and other not in text):
            values[mark] = float(text.replace(other, "").replace(mark, "."))
    return values


def read_rows(
    path: Path,
    columns: Sequence[str],
    other_names: Mapping[str, str] | None = None,
    units: Collection[str] = (),
) -> list[Row]:
    """Read a file's rows. A header names the columns, and what is above it is a title.

    With none, a row must have exactly these columns. `other_names` leads from other headings to
    the columns. A header that states a unit must state one of `units`.
    """
    lines, separator = _lines(path)

    def heading(cell: str) -> str:
        name = re.sub(r"[ -]+", "_", _UNIT.sub("", cell).strip("# ").lower())
        return (other_names or {}).get(name, name)

    header = next((line for line in lines if set(columns) <= set(map(heading, line.cells))), None)
    if header is not None:
        headings = [heading(cell) for cell in header.cells]
        if any(headings.count(column) > 1 for column in columns):
            raise _refusal(path, header.number, "a column's name appears twice.")
        places = [headings.index(column) for column in columns]
        width = _filled(header)[-1] + 1
        lines = _below_header(path, lines, header, places, units)
    else:
        lines = _below_title(path, lines, columns)
        indent = min((_filled(line)[0] for line in lines), default=0)
        width = indent + len(columns)
        places = list(range(indent, width))
    if not lines:
        raise ValueError(f"{path} has no rows of data; each needs {', '.join(columns)}.")
    for number, cells in lines:
        if any(cells[width:]):
            raise _refusal(
                path,
                number,
                f"too many values in {cells}. A row needs {', '.join(columns)}; "
                "other columns need a header.",
            )
    table = [_cells_at(line, places) for line in lines]
    marks = _decimal_marks(table, separator)
    return [
        Row(path, line.number, dict(zip(columns, cells, strict=True)), marks)
        for line, cells in zip(lines, table, strict=True)
    ]


def _filled(line: _Line) -> list[int]:
    """The places of its cells that are not empty."""
    return [place for place, cell in enumerate(line.cells) if cell]


def _cells_at(line: _Line, places: list[int]) -> list[str]:
    """A line may end before its last cells, if they are empty."""
    return [line.cells[place] if place < len(line.cells) else "" for place in places]


def _below_header(
    path: Path, lines: list[_Line], header: _Line, places: list[int], units: Collection[str]
) -> list[_Line]:
    start = lines.index(header)
    for number, cells in lines[:start]:
        if sum(bool(_values(cell)) for cell in cells) > 1:
            raise _refusal(path, number, "there are numbers above the header.")
    for cell in _cells_at(header, places):
        unit = _UNIT.search(cell)
        if units and unit and unit[1].strip().lower() not in units:
            reason = f"{cell!r} has another unit; the numbers must be in {min(units)}."
            raise _refusal(path, header.number, reason)
    # Files that have been pasted together repeat their header.
    below = [line for line in lines[start:] if line.cells != header.cells]
    if below:
        stated = {cell.strip("#()[] ").lower() for cell in _cells_at(below[0], places)} - {""}
        if stated and stated <= set(units):  # a row of units
            del below[0]
    return below


def _below_title(path: Path, lines: list[_Line], columns: Sequence[str]) -> list[_Line]:
    """A title is one cell of words. What else has no number could be a header, in any order."""
    wanted = ", ".join(columns)
    for index, (number, cells) in enumerate(lines):
        filled = [cell for cell in cells if cell]
        if filled == [str(place) for place in range(len(columns))]:
            raise _refusal(
                path,
                number,
                f"{filled} could be a row of data, or the header that pandas gives to columns "
                f"with no names. Put the header {wanted} in its place if so, or else above it.",
            )
        if any(map(_values, filled)):
            return lines[index:]
        words = re.split(r"[\s;|,]+", filled[0].strip("# ").lower())
        names_an_axis = any(re.fullmatch(r"[xy](_\w+)?", word) for word in words)
        could_be_cells = len(words) == len(columns) and (names_an_axis or all(map(_values, words)))
        if len(filled) > 1 or could_be_cells:
            reason = f"{filled} is no row of numbers, and a header must name {wanted}."
            raise _refusal(path, number, reason)
    return []


def _decimal_marks(table: list[list[str]], separator: str) -> str:
    """The one mark that the unambiguous numbers show, or else both."""
    readings = (_values(cell) for row in table for cell in row)
    shown = {mark for values in readings if len(values) == 1 for mark in values}
    if len(shown) == 1:
        return shown.pop()
    # Only a file with decimal commas needs semicolons, so a point elsewhere is a decimal point.
    has_commas = separator == ";" or any("," in cell for row in table for cell in row)
    return ".," if has_commas else "."


def _lines(path: Path) -> tuple[list[_Line], str]:
    """The lines that are not blank, and the separator."""
    if path.stat().st_size > LARGEST_CSV:
        raise ValueError(f"{path} is too large (over {LARGEST_CSV >> 20} MiB).")
    # Only titles hold letters beyond ASCII, so one that does not decode does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV (UTF-8).")
    texts = text.split("\n")
    data = [each for each in texts if re.search(r"\d", each)]
    usual = (mark for mark in _SEPARATORS if 2 * sum(mark in each for each in data) > len(data))
    separator = next(usual, ",")
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    try:
        lines = [_Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise _refusal(path, reader.line_num, f"{error}.") from None
    return [line for line in lines if any(line.cells)], separator
