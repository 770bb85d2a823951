"""Checks on the waypoints and car states that users set up."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.checks import finite_array
from carrace_gym.sheets import read_columns
from carrace_gym.sim.rules import FIELD

WaypointsLike: TypeAlias = ArrayLike | os.PathLike[str] | None

CAR_COLUMNS = ("x", "y", "vx", "vy", "heading", "spin")
_FARTHEST = 1e6


def read_track(path: Path) -> NDArray[np.float64]:
    """The waypoints in a CSV file with columns x and y."""
    rows = read_columns(path, ("x", "y"))
    for line, point in rows.items():
        if not all(0 <= value <= FIELD for value in point):
            raise ValueError(
                f"{path}, line {line}: {tuple(point)} is off the field, which runs from 0 to {FIELD:g}."
            )
    return np.array(list(rows.values()))


def checked_waypoints(waypoints: Any) -> NDArray[np.float64]:
    """Take rows of (x, y), or the path of a track file."""
    if isinstance(waypoints, str | os.PathLike):
        return read_track(Path(waypoints).expanduser())
    rows = finite_array("waypoints", waypoints, _FARTHEST)
    if rows.ndim != 2 or rows.shape[1] != 2 or len(rows) == 0:
        raise ValueError(
            f"waypoints must be one or more rows of (x, y), shape (n, 2), not shape {rows.shape}."
        )
    return rows


def checked_cars(cars: Any, races: int, cars_a_race: int) -> NDArray[np.float64]:
    """Take rows for one race, or for each of `races`. Returns shape (races, cars_a_race, 6)."""
    rows = finite_array("cars", cars, _FARTHEST)
    shape = (cars_a_race, len(CAR_COLUMNS))
    if rows.shape not in (shape, (races, *shape)):
        raise ValueError(
            f"cars must have shape {shape}, a row of ({', '.join(CAR_COLUMNS)}) for each car in "
            f"the race, not shape {rows.shape}."
        )
    return np.broadcast_to(rows, (races, *shape))
