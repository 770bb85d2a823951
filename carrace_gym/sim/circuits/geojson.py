"""Finding the lap in a GeoJSON file, such as an export from OpenStreetMap."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from carrace_gym.sim.circuits.circuit import FARTHEST
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.validation.checks import finite_array

# Of WGS 84.
_EARTH_RADIUS = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.69437999014e-3
_MOST_LISTED = 8


class _Line(NamedTuple):
    name: str
    points: list[tuple[float, ...]]
    is_area: bool = False

    @property
    def is_closed(self) -> bool:
        return self.points[0] == self.points[-1]

    @property
    def metres(self) -> Numbers:
        degrees = finite_array("Its coordinates", self.points, FARTHEST)
        if degrees.shape[1:] != (2,) or (np.abs(degrees) > [180, 90]).any():
            raise ValueError("Its coordinates must be longitude and latitude, in degrees.")
        return _metres(degrees)

    @property
    def length(self) -> float:
        return float(np.hypot(*np.diff(self.metres, axis=0).T).sum())

    def __str__(self) -> str:
        kind = "an area" if self.is_area else "closed" if self.is_closed else "open"
        return f"{self.name or 'one with no name'} ({kind}, {self.length:.0f} m)"


def lap_in(text: bytes) -> Numbers:
    """The centre line, in metres. It is the only line, or the only loop beside areas and stubs."""
    try:
        lines = _joined([line for line in _lines_in(json.loads(text), "") if len(line.points) > 1])
    except ValueError as error:
        raise ValueError(f"It is not GeoJSON, nor any JSON: {error}.") from None
    except (TypeError, LookupError, AttributeError, RecursionError):
        raise ValueError(
            'It is not GeoJSON, in which each object has a "type", and a LineString has '
            '"coordinates" of longitude and latitude. Give points in metres as a CSV file.'
        ) from None
    roads = [line for line in lines if not line.is_area]
    loops = [line for line in roads if line.is_closed]
    is_the_longest = len(loops) == 1 and loops[0] is max(roads, key=lambda each: each.length)
    if len(lines) == 1 or is_the_longest:
        return (loops or lines)[0].metres
    longest = sorted(lines, key=lambda each: -each.length)[:_MOST_LISTED]
    listed = ": " + "; ".join(map(str, longest)) if lines else ""
    raise ValueError(
        f"It must have one closed LineString, and has {len(lines)} that could be the circuit"
        f"{listed}. Delete all but the lap, whose pieces must meet end to end."
    )


def _lines_in(part: Any, name: str) -> Iterator[_Line]:
    kind = part["type"]
    coordinates = part.get("coordinates") or []
    match kind:
        case "FeatureCollection" | "GeometryCollection":
            for each in part.get("features") or part.get("geometries", ()):
                yield from _lines_in(each, name)
        case "Feature" if part["geometry"]:
            own = (part.get("properties") or {}).get("name", "")
            yield from _lines_in(part["geometry"], str(own)[:40])
        case "MultiPolygon":
            for rings in coordinates:
                yield from _lines_in({"type": "Polygon", "coordinates": rings}, name)
        case "LineString" | "MultiLineString" | "Polygon":
            for line in [coordinates] if kind == "LineString" else coordinates:
                yield _Line(name, [tuple(point[:2]) for point in line], kind == "Polygon")


def _joined(lines: list[_Line]) -> list[_Line]:
    """Open lines are joined wherever exactly two of them end, in the direction of the first."""
    ends = defaultdict(list)
    for index, line in enumerate(lines):
        if not line.is_closed and not line.is_area:
            ends[line.points[0]].append(index)
            ends[line.points[-1]].append(index)
    waiting = dict(enumerate(lines))

    def extended(points: list[tuple[float, ...]]) -> list[tuple[float, ...]]:
        """The points, and then those of the waiting lines that lead on from the last."""
        points = list(points)
        while True:
            meeting = ends[points[-1]]
            unused = [index for index in meeting if index in waiting]
            if len(meeting) != 2 or not unused:
                return points
            piece = waiting.pop(unused[0]).points
            points += piece[1:] if piece[0] == points[-1] else piece[-2::-1]

    chains = []
    for index, line in enumerate(lines):
        if waiting.pop(index, None) is None:
            continue  # it is part of an earlier chain
        points = line.points
        if not line.is_area:
            onward = extended(points)
            points = extended(onward[::-1])[::-1]  # and back from its start
        chains.append(line._replace(points=points))
    return chains


def _metres(degrees: Numbers) -> Numbers:
    """East and north of the first point, on the plane that touches the Earth there."""
    latitude = math.radians(degrees[:, 1].mean())
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    east = _EARTH_RADIUS / math.sqrt(flattening) * math.cos(latitude)
    north = _EARTH_RADIUS * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    angles = np.radians((degrees - degrees[0] + 180) % 360 - 180)
    # Rounded, since the last bit of a cosine differs from machine to machine.
    return np.asarray(np.round(angles * [east, north], 3))
