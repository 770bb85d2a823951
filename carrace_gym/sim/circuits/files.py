"""Reading the files in which people keep circuits, as rows of `COLUMNS` in metres."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from carrace_gym.io.csv_files import Row, read_rows
from carrace_gym.sim.circuits.circuit import COLUMNS, FARTHEST
from carrace_gym.sim.circuits.gates import dots, following, sizes
from carrace_gym.sim.circuits.geojson import lap_in
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.validation.checks import finite_array

_LARGEST = 8 * 2**20  # bytes
_USUAL_WIDTH = 12.0  # metres, for a file that has none
_OTHER_NAMES = {"x": "x_m", "y": "y_m"} | {
    pattern.format(side): f"w_tr_{side}_m"
    for side in ("left", "right")
    for pattern in ("w_tr_{}", "w_{}", "width_{}", "{}_width", "width_{}_m", "{}_width_m")
}


def read_centre_line(path: Path, has_width: bool = False) -> tuple[Numbers, list[int]]:
    """The rows; and for a CSV file, the line that each is on. The suffix tells the kind."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        return _csv(path, has_width)
    if path.stat().st_size > _LARGEST:
        raise ValueError(f"{path} is too large (over {_LARGEST >> 20} MiB).")
    try:
        return reader(path), []
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _csv(path: Path, has_width: bool) -> tuple[Numbers, list[int]]:
    def rows_of(columns: Sequence[str]) -> list[Row]:
        return read_rows(path, columns, _OTHER_NAMES, units=("m", "metres", "meters"))

    try:
        rows = rows_of(COLUMNS)
    except ValueError as error:
        try:
            rows = rows_of(COLUMNS[:2])
        except ValueError:
            raise error from None
    lines = [row.line for row in rows]
    if any(row.cells.get(column) for row in rows for column in COLUMNS[2:]):
        return _numbers(rows, COLUMNS), lines
    if not has_width:
        raise ValueError(
            f"{path} has no {COLUMNS[2]} and {COLUMNS[3]}. If its points are the centre line "
            f"of a road of one width, give {path}:width=12."
        )
    return _with_usual_width(_numbers(rows, COLUMNS[:2])), lines


def _numbers(rows: list[Row], columns: Sequence[str]) -> Numbers:
    return np.array([[row.number(column) for column in columns] for row in rows])


def _with_usual_width(points: Numbers) -> Numbers:
    return np.column_stack([points, np.full((len(points), 2), _USUAL_WIDTH / 2)])


def _deepracer(path: Path) -> Numbers:
    try:  # mapping it reads neither a pickle, nor more than the file holds
        stored = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise ValueError(f"It is no .npy file of plain numbers ({error}).") from None
    table = finite_array("Its array", stored, FARTHEST)
    if table.ndim != 2 or table.shape[1] != 6:
        raise ValueError(
            "A DeepRacer track has shape (n, 6), with the x and y of the centre, of the inner "
            f"border and of the outer; this has shape {table.shape}."
        )
    centre = table[:, :2]
    inner, outer = table[:, 2:4] - centre, table[:, 4:] - centre
    way = following(centre) - centre
    inner_is_left = dots(way[:, ::-1] * [-1, 1], inner - outer).sum() > 0
    right, left = (outer, inner) if inner_is_left else (inner, outer)
    return np.column_stack([centre, sizes(right), sizes(left)])


def _geojson(path: Path) -> Numbers:
    return _with_usual_width(lap_in(path.read_bytes()))


_READERS = {".npy": _deepracer, ".geojson": _geojson, ".json": _geojson}
