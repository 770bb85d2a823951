"""Reading CSV files as spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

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

_Line = tuple[int, list[str]]  # its number, and its cells


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]
    decimal_marks: str = ".,"  # those that the file may have

    def refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.path}, line {self.line}: {reason}")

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
    text, values = _SPACED.sub("", text).replace("\N{MINUS SIGN}", "-"), {}
    for mark, other in (".,", ",."):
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

    def headings(line: _Line) -> list[str]:
        names = (re.sub(r"[ -]+", "_", _UNIT.sub("", cell).strip("# ").lower()) for cell in line[1])
        return [(other_names or {}).get(name, name) for name in names]

    header = next((line for line in lines if set(columns) <= set(headings(line))), None)
    if header is not None:
        if any(headings(header).count(column) > 1 for column in columns):
            raise Row(path, header[0], {}).refusal("a column's name appears twice.")
        places = [headings(header).index(column) for column in columns]
        width = max(index for index, cell in enumerate(header[1]) if cell) + 1
        lines = _below_header(path, lines, header, places, units)
    else:
        lines = _below_title(path, lines, columns)
        indent = min((next(i for i, c in enumerate(cells) if c) for _, cells in lines), default=0)
        width = indent + len(columns)
        places = list(range(indent, width))
    if not lines:
        raise ValueError(f"{path} has no rows of data; each needs {', '.join(columns)}.")
    table = [[(cells + [""] * width)[place] for place in places] for _, cells in lines]
    marks, rows = _decimal_marks(table, separator), []
    for (number, cells), wanted in zip(lines, table, strict=True):
        rows.append(Row(path, number, dict(zip(columns, wanted, strict=True)), marks))
        if any(cells[width:]):
            raise rows[-1].refusal(
                f"too many values in {cells}. A row needs {', '.join(columns)}; "
                "other columns need a header."
            )
    return rows


def _below_header(
    path: Path, lines: list[_Line], header: _Line, places: list[int], units: Collection[str]
) -> list[_Line]:
    for number, cells in lines[: lines.index(header)]:
        if sum(bool(_values(cell)) for cell in cells) > 1:
            raise Row(path, number, {}).refusal("there are numbers above the header.")
    for place in places:
        unit = _UNIT.search(header[1][place])
        if units and unit and unit[1].strip().lower() not in units:
            raise Row(path, header[0], {}).refusal(
                f"{header[1][place]!r} has another unit; the numbers must be in {min(units)}."
            )
    # Files that have been pasted together repeat their header.
    below = [line for line in lines if line[0] > header[0] and line[1] != header[1]]
    first = below[0][1] if below else []
    stated = {first[place].strip("#()[] ").lower() for place in places if place < len(first)} - {""}
    if stated and stated <= set(units):  # a row of units
        del below[0]
    return below


def _below_title(path: Path, lines: list[_Line], columns: Sequence[str]) -> list[_Line]:
    """A title is one cell of words. What else has no number could be a header, in any order."""
    wanted = ", ".join(columns)
    for index, (number, cells) in enumerate(lines):
        filled, refusal = [cell for cell in cells if cell], Row(path, number, {}).refusal
        if filled == [str(place) for place in range(len(columns))]:
            raise refusal(
                f"{filled} could be a row of data, or the header that pandas gives to columns "
                f"with no names. Put the header {wanted} in its place if so, or else above it."
            )
        if any(map(_values, filled)):
            return lines[index:]
        words = re.split(r"[\s;|,]+", filled[0].strip("# ").lower())
        could_be_cells = len(words) == len(columns) and (
            any(map(re.compile(r"[xy](_\w+)?").fullmatch, words)) or all(map(_values, words))
        )
        if len(filled) > 1 or could_be_cells:
            raise refusal(f"{filled} is no row of numbers, and a header must name {wanted}.")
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
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Row(path, reader.line_num, {}).refusal(f"{error}.") from None
    return [line for line in lines if any(line[1])], separator
