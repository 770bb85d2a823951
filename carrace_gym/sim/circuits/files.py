"""Reading the files in which people keep circuits, as rows of `COLUMNS` in metres."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.io.csv_files import read_rows
from carrace_gym.sim.arrays import Numbers
from carrace_gym.sim.circuits.circuit import COLUMNS, FARTHEST
from carrace_gym.sim.circuits.gates import dots, following, sizes
from carrace_gym.validation.checks import finite_array

_LARGEST = 8 * 2**20  # bytes
_USUAL_WIDTH = 12.0  # metres, for a file that has none
_EARTH_RADIUS, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69437999014e-3  # WGS 84
_OTHER_NAMES = {"x": "x_m", "y": "y_m"} | {
    pattern.format(side): f"w_tr_{side}_m"
    for side in ("left", "right")
    for pattern in ("w_tr_{}", "w_{}", "width_{}", "{}_width", "width_{}_m", "{}_width_m")
}


def read_centre_line(path: Path) -> tuple[Numbers, list[int]]:
    """The rows; and for a CSV file, the line that each is on. The suffix tells the kind."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        rows = read_rows(path, COLUMNS, _OTHER_NAMES, units=("m", "metres", "meters"))
        numbers = [[row.number(column) for column in COLUMNS] for row in rows]
        return np.array(numbers), [row.line for row in rows]
    if path.stat().st_size > _LARGEST:
        raise ValueError(f"{path} is too large (over {_LARGEST >> 20} MiB).")
    try:
        return reader(path), []
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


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
    inner, outer, way = table[:, 2:4] - centre, table[:, 4:] - centre, following(centre) - centre
    inner_is_left = dots(way[:, ::-1] * [-1, 1], inner - outer).sum() > 0
    right, left = (outer, inner) if inner_is_left else (inner, outer)
    return np.column_stack([centre, sizes(right), sizes(left)])


def _geojson(path: Path) -> Numbers:
    try:
        lines = list(_lines_in(json.loads(path.read_bytes())))
        loops = [line for line in lines if line[0][:2] == line[-1][:2]] or lines
        points = [[point[:2] for point in line] for line in loops]  # without any heights
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise ValueError(f"It is not GeoJSON ({type(error).__name__}: {error}).") from None
    if len(points) != 1:
        raise ValueError(
            f"It must have one closed LineString, and has {len(points)} that could be the circuit. "
            "Join the pieces of the lap into one, and delete the others."
        )
    degrees = finite_array("Its coordinates", points[0], FARTHEST)
    if degrees.shape[1:] != (2,) or (np.abs(degrees) > [180, 90]).any():
        raise ValueError("Its coordinates must be longitude and latitude, in degrees.")
    return np.column_stack([_metres(degrees), np.full((len(degrees), 2), _USUAL_WIDTH / 2)])


def _lines_in(part: Any) -> Iterator[Any]:
    match part["type"]:
        case "FeatureCollection" | "GeometryCollection":
            for each in part.get("features") or part.get("geometries", ()):
                yield from _lines_in(each)
        case "Feature" if part["geometry"]:
            yield from _lines_in(part["geometry"])
        case "LineString":
            yield part["coordinates"]
        case "MultiLineString" | "Polygon":
            yield from part["coordinates"]


def _metres(degrees: Numbers) -> Numbers:
    """East and north of the first point, on the plane that touches the Earth there."""
    latitude = math.radians(degrees[:, 1].mean())
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    east = _EARTH_RADIUS / math.sqrt(flattening) * math.cos(latitude)
    north = _EARTH_RADIUS * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    angles = np.radians((degrees - degrees[0] + 180) % 360 - 180)
    # Rounded, since the last bit of a cosine differs from machine to machine.
    return np.asarray(np.round(angles * [east, north], 3))


_READERS = {".npy": _deepracer, ".geojson": _geojson, ".json": _geojson}
