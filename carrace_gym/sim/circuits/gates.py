"""The road as the kernels see it: a ring of gates, with a convex cell from each to the next.

A car knows its cell, and a ray walks from cell to cell. So a step costs the same on a circuit of
any length, and a road can pass over itself.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.sim.car.collision import HALF_DIAGONAL
from carrace_gym.sim.observation.circuit import ROAD_POINT_SPACING

Points: TypeAlias = NDArray[np.float64]  # rows of (x, y), in pixels
Gates: TypeAlias = np.ndarray[Any, np.dtype[np.void]]
Lines: TypeAlias = NDArray[np.void] | dict[str, NDArray[np.float64]]  # with the fields of `LINE`
# numba's records have no static types; these names say which dtype below is meant.
Gate: TypeAlias = Any
Line: TypeAlias = Any

WAYPOINT_SPACING = 100.0  # pixels, and the unit of progress
_WAYPOINT_LEAD = 50.0  # a waypoint counts as passed from about this far before it
_NEIGHBOURS = 6
_MOST_SURE = 3  # cells in a stride, of the shortest that are usual
_NEARBY_GATES = 4  # the most each way
_ROUNDING = 1e-6  # pixels: far more than a distance can be off by
_ASTRAY = 0.01  # pixels: far more than a car can be outside its cell

LEFT, RIGHT = 0, 1
_BEHIND, _AHEAD = 0, 1
# Each way along the road, its step, and the steps from a cell to the gate by which it is left.
_WAYS = ((_AHEAD, 1, 1), (_BEHIND, -1, 0))
_IN_VIEW = 7  # gates; with one more, they make a vector of eight

# A line is its unit normal, and the normal's dot product with any of its points.
LINE = np.dtype([("x", np.float64), ("y", np.float64), ("offset", np.float64)], align=True)
# The lines of a cell's left and right walls, whose normals point inward. Within a car's reach of
# the cell, no wall comes further inside a line than its margin.
_WALLS = np.dtype([(name, np.float64, 2) for name in ("x", "y", "offset", "margin")], align=True)
# The gates that a ray from a cell meets in turn if it goes one way along the road; and last, the
# cell's other gate. Each is its middle, and the step from there to the end on such a ray's left.
_VIEW = np.dtype(
    [
        *((name, np.float32, _IN_VIEW + 1) for name in ("x", "y", "to_left_x", "to_left_y")),
        ("to_cell", np.int32, _IN_VIEW + 1),  # how many rows further on it is after so many gates
    ],
    align=True,
)
# The way from a place in a cell to the next road point. It surely crosses some cells, whose spans
# are filled up with zeros, and perhaps one more.
_STRIDE = np.dtype(
    [
        ("sure_spans", np.float64, _MOST_SURE),
        ("last_span", np.float64),
        ("to_cell", np.int32, 2),  # how many rows further on it ends, without that one and with it
    ],
    align=True,
)
GATE = np.dtype(
    [
        *((name, np.float64) for name in ("left_x", "left_y", "right_x", "right_y")),
        ("line", LINE),  # of the gate; its normal points along the road
        # The rest is of the cell that begins at the gate.
        ("to_next", np.int32),  # how many rows further on its neighbours are
        ("to_previous", np.int32),
        ("walls", _WALLS),
        # A car that is so far inside a wall's lines in this cell and both neighbours is clear of
        # that wall. It is infinite where a car can reach more of the wall than that.
        ("joint_margin", np.float64, 2),
        # The gates whose ends a car in the cell may reach: the rows to the first, and how many.
        ("to_nearby", np.int32),
        ("nearby", np.int32),
        *((name, np.float64) for name in ("waypoint_x", "waypoint_y", "next_x", "next_y")),
        ("along", np.float64),  # from the start line, down the middle of the road
        ("span", np.float64),
        ("stride", _STRIDE),
        # The gate's ends again, as vectors, and the steps from there to those of the next.
        *((name, np.float64, 2) for name in ("left", "right", "left_step", "right_step")),
        ("views", _VIEW, 2),  # behind, and then ahead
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


def heights(lines: Lines, points: Points) -> NDArray[np.float64]:
    """Each point's signed distance from its line."""
    return np.asarray(lines["x"] * points[:, 0] + lines["y"] * points[:, 1] - lines["offset"])


def gates_between(left: Points, right: Points) -> Gates:
    """Make the gates from the two walls' corners, which must make convex cells."""
    gates = np.zeros(len(left), GATE)
    gates["left_x"], gates["left_y"] = left.T
    gates["right_x"], gates["right_y"] = right.T
    gates["left"], gates["left_step"] = left, following(left) - left
    gates["right"], gates["right_step"] = right, following(right) - right
    _set_lines(gates["line"], leftward(right - left), left)
    gates["to_next"], gates["to_previous"] = _rows_to(gates, 1), _rows_to(gates, -1)
    for side, wall, inward in ((LEFT, left, -1), (RIGHT, right, 1)):
        lines = wall_lines(gates, side)
        _set_lines(lines, inward * leftward(following(wall) - wall), wall)
        lines["margin"][:] = _intrusion(gates, lines, wall) + _ROUNDING
    middle = (left + right) / 2
    gates["span"] = sizes(following(middle) - middle)
    gates["along"][1:] = np.cumsum(gates["span"])[:-1]
    _place_waypoints(gates, middle)
    _fill_views(gates, middle, left - middle)
    _find_nearby(gates, left, right)
    _fill_strides(gates)
    return gates


def wall_lines(gates: Gates, side: int) -> Lines:
    return {name: gates["walls"][name][:, side] for name in ("x", "y", "offset", "margin")}


def _set_lines(lines: Lines, normals: Points, points: Points) -> None:
    lines["x"][:], lines["y"][:] = normals.T
    lines["offset"][:] = dots(normals, points)


def _rows_to(gates: Gates, steps: ArrayLike) -> NDArray[np.int64]:
    """How many rows further on is the gate that is so many steps round the ring from each."""
    rows = np.arange(len(gates))
    return np.asarray((np.add.outer(steps, rows) % len(gates) - rows).T)


def _fill_views(gates: Gates, middle: Points, to_left: Points) -> None:
    rows = np.arange(len(gates))[:, None]
    steps = np.arange(_IN_VIEW + 1)
    for which, way, first in _WAYS:
        view = gates["views"][:, which]
        seen = rows + _rows_to(gates, first + way * np.append(steps[:-1], -1))
        facing = way * np.append(np.ones(_IN_VIEW), -1)
        view["x"], view["y"] = middle[seen, 0], middle[seen, 1]
        view["to_left_x"], view["to_left_y"] = facing * to_left[seen, 0], facing * to_left[seen, 1]
        view["to_cell"] = _rows_to(gates, way * steps)


def _fill_strides(gates: Gates) -> None:
    rows = np.arange(len(gates))
    strides = gates["stride"]
    spans = gates["span"][(rows[:, None] + np.arange(_MOST_SURE)) % len(gates)]
    is_sure = spans.cumsum(axis=1) < ROAD_POINT_SPACING - _ASTRAY
    last = (rows + is_sure.sum(axis=1)) % len(gates)
    strides["sure_spans"], strides["last_span"] = spans * is_sure, gates["span"][last]
    strides["to_cell"] = np.transpose([last - rows, last + gates["to_next"][last] - rows])


def _find_nearby(gates: Gates, left: Points, right: Points) -> None:
    reached = np.ones((2, len(gates), 2), np.int64)  # how many gates, each way and on each wall
    for which, way, first in _WAYS:
        line = following(gates["line"], first)
        for step in range(1, _NEARBY_GATES):
            for side, wall in ((LEFT, left), (RIGHT, right)):
                beyond = way * heights(line, following(wall, first + way * step))
                reached[which, beyond < HALF_DIAGONAL + _ASTRAY, side] = step + 1
    gates["joint_margin"] = np.where(reached.max(axis=0) == 1, _ROUNDING, np.inf)
    behind, ahead = reached.max(axis=2)
    rows = np.arange(len(gates))
    gates["to_nearby"] = (rows + 1 - behind) % len(gates) - rows
    gates["nearby"] = behind + ahead


def _intrusion(gates: Gates, lines: Lines, wall: Points) -> NDArray[np.float64]:
    """How far its neighbours' walls come inside a cell's wall line, within a car's reach."""
    most = np.zeros(len(gates))
    for _, way, first in _WAYS:
        line = following(gates["line"], first)
        near = np.ones(len(gates), np.bool_)
        for step in range(_NEIGHBOURS):
            start = following(wall, first + way * step)
            end = following(wall, first + way * (step + 1))
            before, after = way * heights(line, start), way * heights(line, end)
            leaves = near & (after > HALF_DIAGONAL)
            share = np.ones(len(gates))
            np.divide(HALF_DIAGONAL - before, after - before, out=share, where=leaves)
            reached = heights(lines, start + share[:, None] * (end - start))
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
