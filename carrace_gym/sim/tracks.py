"""Tracks: stored lists of waypoints, in place of random ones."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.io.paths import built_in_name
from carrace_gym.sim.rules import FIELD_SIZE
from carrace_gym.validation.checks import finite_array

_FARTHEST = 1e6
TRACKS = tuple(f"track-{number}" for number in range(1, 6))


@dataclass(frozen=True)
class Track:
    """A list of waypoints, which starts again when it runs out."""

    points: tuple[tuple[float, float], ...]
    name: str = field(compare=False)


WaypointsLike: TypeAlias = ArrayLike | os.PathLike[str] | Track | None


def read_track(path: Path) -> NDArray[np.float64]:
    """The waypoints in a CSV file with columns x and y."""
    from carrace_gym.io.csv_files import read_rows  # most races have no track

    points = []
    for row in read_rows(path, ("x", "y"), units=("px", "pixel", "pixels")):
        points.append((row.number("x"), row.number("y")))
        if not all(0 <= value <= FIELD_SIZE for value in points[-1]):
            raise row.refusal(
                f"{points[-1]} is off the field, which runs from 0 to {FIELD_SIZE:g}."
            )
    return np.array(points)


def load_track(waypoints: Any) -> Track | None:
    """Take rows of (x, y), one of `TRACKS`, or the path of a track file. None gives None."""
    if waypoints is None or isinstance(waypoints, Track):
        return waypoints
    if name := built_in_name("track", waypoints, TRACKS.__contains__):
        rows = read_track(Path(__file__).parent / "bundled_tracks" / f"{name}.csv")
    elif isinstance(waypoints, str | os.PathLike):
        name = str(waypoints)
        rows = read_track(Path(waypoints).expanduser())
    else:
        rows = finite_array("waypoints", waypoints, _FARTHEST)
    if rows.ndim != 2 or rows.shape[1] != 2 or len(rows) == 0:
        raise ValueError(
            f"waypoints must be one or more rows of (x, y), shape (n, 2), not shape {rows.shape}."
        )
    return Track(tuple(map(tuple, rows.tolist())), name or f"of {len(rows)} waypoints")
