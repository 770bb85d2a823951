"""The road as the kernels see it: a ring of gates, with a convex cell from each to the next.

A car knows its cell, and a ray walks from cell to cell. So a step costs the same on a circuit of
any length, and a road can pass over itself.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.car.collision import HALF_DIAGONAL

Points: TypeAlias = NDArray[np.float64]  # rows of (x, y), in pixels
Gates: TypeAlias = np.ndarray[Any, np.dtype[np.void]]
# numba's records have no static types; these names say which dtype below is meant.
Gate: TypeAlias = Any
Line: TypeAlias = Any

WAYPOINT_SPACING = 100.0  # pixels, and the unit of progress
_WAYPOINT_LEAD = 50.0  # a waypoint counts as passed from about this far before it
_NEIGHBOURS = 6
_ROUNDING = 1e-6  # pixels: far more than a distance can be off by

# A line is its unit normal, and the normal's dot product with any of its points.
LINE = np.dtype([("x", np.float64), ("y", np.float64), ("offset", np.float64)], align=True)
GATE = np.dtype(
    [
        *((name, np.float64) for name in ("left_x", "left_y", "right_x", "right_y")),
        ("line", LINE),  # of the gate; its normal points along the road
        # The rest is of the cell that begins at the gate. The walls' normals point inward.
        ("left_wall", LINE),
        ("right_wall", LINE),
        ("to_next", np.int32),  # how many rows further on its neighbours are
        ("to_previous", np.int32),
        # Within a car's reach of the cell, no wall comes further than this inside each wall's line.
        *((name, np.float64) for name in ("left_margin", "right_margin")),
        ("along", np.float64),  # from the start line, down the middle of the road
        ("span", np.float64),
        *((name, np.float64) for name in ("waypoint_x", "waypoint_y", "next_x", "next_y")),
    ],
    align=True,
)


def following(rows: NDArray[Any], steps: int = 1) -> NDArray[Any]:
    steps %= len(rows)
    return np.concatenate([rows[steps:], rows[:steps]])  # far quicker than np.roll


def sizes(vectors: Points) -> NDArray[np.float64]:
    # Not np.hypot, whose last bit differs from machine to machine.
    return np.sqrt(vectors[:, 0] * vectors[:, 0] + vectors[:, 1] * vectors[:, 1])


def leftward(vectors: Points) -> Points:
    """The unit vector to the left of each, with y pointing down."""
    return np.stack([vectors[:, 1], -vectors[:, 0]], axis=1) / sizes(vectors)[:, None]


def dots(first: Points, second: Points) -> NDArray[np.float64]:
    return first[:, 0] * second[:, 0] + first[:, 1] * second[:, 1]


def heights(lines: NDArray[np.void], points: Points) -> NDArray[np.float64]:
    """Each point's signed distance from its line."""
    return np.asarray(lines["x"] * points[:, 0] + lines["y"] * points[:, 1] - lines["offset"])


def gates_between(left: Points, right: Points) -> Gates:
    """Make the gates from the two walls' corners, which must make convex cells."""
    gates = np.zeros(len(left), GATE)
    gates["left_x"], gates["left_y"] = left.T
    gates["right_x"], gates["right_y"] = right.T
    for name, normal, point in (
        ("line", leftward(right - left), left),
        ("left_wall", -leftward(following(left) - left), left),
        ("right_wall", leftward(following(right) - right), right),
    ):
        gates[name]["x"], gates[name]["y"] = normal.T
        gates[name]["offset"] = dots(normal, point)
    rows = np.arange(len(gates))
    gates["to_next"], gates["to_previous"] = following(rows) - rows, following(rows, -1) - rows
    for side, wall in (("left", left), ("right", right)):
        gates[f"{side}_margin"] = _intrusion(gates, f"{side}_wall", wall) + _ROUNDING
    middle = (left + right) / 2
    gates["span"] = sizes(following(middle) - middle)
    gates["along"][1:] = np.cumsum(gates["span"])[:-1]
    _place_waypoints(gates, middle)
    return gates


def _intrusion(gates: Gates, name: str, wall: Points) -> NDArray[np.float64]:
    """How far its neighbours' walls come inside a cell's wall line, within a car's reach."""
    most = np.zeros(len(gates))
    for way, first in ((1, 1), (-1, 0)):
        line = following(gates["line"], first)
        near = np.ones(len(gates), np.bool_)
        for step in range(_NEIGHBOURS):
            start = following(wall, first + way * step)
            end = following(wall, first + way * (step + 1))
            before, after = way * heights(line, start), way * heights(line, end)
            leaves = near & (after > HALF_DIAGONAL)
            share = np.ones(len(gates))
            np.divide(HALF_DIAGONAL - before, after - before, out=share, where=leaves)
            reached = heights(gates[name], start + share[:, None] * (end - start))
            most = np.where(near, np.maximum(most, reached), most)
            near &= ~leaves
    return most


def _place_waypoints(gates: Gates, middle: Points) -> None:
    lap = gates["along"][-1] + gates["span"][-1]
    count = round(lap / WAYPOINT_SPACING)
    marks = np.searchsorted(gates["along"], np.arange(count) * (lap / count), side="right") - 1
    passed = np.searchsorted(gates["along"][marks], (gates["along"] + _WAYPOINT_LEAD) % lap)
    gates["waypoint_x"], gates["waypoint_y"] = middle[marks[passed % count]].T
    gates["next_x"], gates["next_y"] = middle[marks[(passed + 1) % count]].T
