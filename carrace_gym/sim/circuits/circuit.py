"""A circuit: from a centre line and its widths, in metres, to walls in pixels."""

import functools
import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.sim.circuits.gates import (
    LEFT,
    RIGHT,
    WAYPOINT_SPACING,
    Points,
    dots,
    following,
    gates_between,
    heights,
    leftward,
    sizes,
    wall_lines,
)
from carrace_gym.sim.state.blocks import MOST_CARS
from carrace_gym.validation.checks import finite_array

COLUMNS = ("x_m", "y_m", "w_tr_right_m", "w_tr_left_m")
METRES_A_PIXEL = 0.2

# In metres. The narrowest road leaves room to turn the car round.
NARROWEST, WIDEST = 5.0, 100.0
SHORTEST, LONGEST = 60.0, 100_000.0
MOST_POINTS = 100_000
FARTHEST = 1e8  # allows map coordinates
_CLOSEST_POINTS = 3.0
_LONGEST_CELL = 6.4
_OPEN_GAP = 25.0
# For a road that lies along itself.
_TRIED_GATES = 200
_MOST_DOUBLED = 0.25  # a share of its length

_WIDTH = "width, as in FILE:width=8"
_FOR_MODELS = "If it is for model cars, give it a scale, as in FILE:scale=10"
_TOO_TIGHT = (
    "the bend is too tight to leave room between its walls. Give it a larger scale, as in "
    f"FILE:scale=2, or a smaller {_WIDTH}"
)

_SHORTEST_WALL = 0.5  # pixels
_NARROWING = 0.01  # of the width, at a time
GRID_STAGGER = 13.0  # pixels from the start line
_GRID_SIDE = 0.2  # a share of the width


class Circuit:
    """`rows` are points of the centre line, each with the road's width to its right and left.

    They are in metres with y pointing up, and the last joins the first. All else is in pixels
    with y pointing down, from the corner of the box around the walls. `lines` are the rows' lines
    in their file, for messages, and `scale` is what its lengths have been multiplied by.
    """

    def __init__(
        self, rows: ArrayLike, name: str = "circuit", lines: Sequence[int] = (), scale: float = 1.0
    ) -> None:
        self.scale = scale
        self.name = name
        self.rows = finite_array("A circuit's rows", rows, FARTHEST)
        self._lines = lines
        self._check_rows()
        left, right = self._walls(*self._respaced())
        corner = np.minimum(left.min(axis=0), right.min(axis=0))
        self._corner = corner
        self.left: Points = left - corner
        self.right: Points = right - corner
        self.gates = gates_between(self.left, self.right)
        self.size: Points = np.maximum(self.left.max(axis=0), self.right.max(axis=0))
        self.length = float(self.gates["along"][-1] + self.gates["span"][-1])
        self.mean_width = math.fsum(sizes(left - right)) / len(left)
        ways = leftward(right - left)
        # Radians a pixel, with the chord for the arc.
        self.mean_bend = math.fsum(sizes(following(ways) - ways)) / self.length
        self.grid = np.array([self._starting_place(seat) for seat in range(MOST_CARS)])
        for array in (self.rows, self.left, self.right, self.gates):
            array.flags.writeable = False
        self._key = self.rows.tobytes()

    @property
    def lap_score(self) -> float:
        """The progress that makes a lap."""
        return self.length / WAYPOINT_SPACING

    @property
    def lap_distances(self) -> NDArray[np.float64]:
        """How far from the start line each pair of `left` and `right` is, down the middle."""
        return self.gates["along"]

    def to_pixels(self, metres: ArrayLike) -> Points:
        """Where points of the circuit's file are in the simulator. The last axis is (x, y)."""
        points = self.scale * finite_array("The points", metres, FARTHEST)
        if points.shape[-1:] != (2,):
            raise ValueError(f"The points must be rows of (x, y), not of shape {points.shape}.")
        return np.asarray((points - self.rows[0, :2]) * [1, -1] / METRES_A_PIXEL - self._corner)

    @functools.cached_property
    def cell_sizes(self) -> tuple[float, float]:
        """The greatest length of a cell, down its middle, and the road's greatest width."""
        return float(self.gates["span"].max()), float(sizes(self.left - self.right).max())

    def check_room_for(self, cars: int) -> None:
        """The grid must lie in the half of the lap that leads up to the start line."""
        needed = 2 * (2 * cars - 3) * GRID_STAGGER
        if needed >= self.length:
            raise ValueError(
                f"{self.name} is too short for {cars} cars: they need over "
                f"{needed * METRES_A_PIXEL:.0f} m. Give it a scale, as in FILE:scale=2."
            )

    def check_is_one_lap(self) -> None:
        """A road may cross itself or brush against itself, but not lie along itself for long."""
        middle = (self.left + self.right) / 2
        widths = sizes(self.left - self.right)
        ways = leftward(self.right - self.left)
        along = self.gates["along"]
        doubled = []
        for gate in range(0, len(middle), math.ceil(len(middle) / _TRIED_GATES)):
            aligned = ways @ ways[gate]
            width = (widths + widths[gate]) / 2
            # The two sides of a hairpin may share a wall. Roads that run the same way never do.
            is_near = sizes(middle - middle[gate]) < width * np.where(aligned > 0, 1.25, 0.5)
            apart = np.abs(along - along[gate])
            is_elsewhere = np.minimum(apart, self.length - apart) > 3 * width
            doubled.append((is_near & is_elsewhere & (np.abs(aligned) > 0.9)).any())
        share = np.mean(doubled)
        if share > _MOST_DOUBLED:
            raise ValueError(
                f"The road lies along itself for {share:.0%} of its length. The points must be "
                "one lap of the centre line, and not both edges, rows of cones or several laps."
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Circuit) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Circuit {self.name}: {self.length * METRES_A_PIXEL:,.0f} m>"

    def _refusal(self, row: int | np.intp, reason: str) -> ValueError:
        place = f"line {self._lines[int(row)]}" if self._lines else f"row {row + 1}"
        return ValueError(f"At {place}, {reason}.")

    def _check_rows(self) -> None:
        rows = self.rows
        if rows.ndim != 2 or rows.shape[1] != len(COLUMNS) or not 3 <= len(rows) <= MOST_POINTS:
            raise ValueError(
                f"A circuit needs 3 to {MOST_POINTS:,} rows of ({', '.join(COLUMNS)}), and this "
                f"has shape {rows.shape}."
            )
        is_negative = (rows[:, 2:] < 0).any(axis=1)
        if is_negative.any():
            raise self._refusal(is_negative.argmax(), "a width is negative")
        widths = rows[:, 2] + rows[:, 3]
        is_unfit = (widths < NARROWEST) | (widths > WIDEST)
        if is_unfit.any():
            row = is_unfit.argmax()
            is_a_model = widths.max() < NARROWEST / 2
            raise self._refusal(
                row,
                f"the road is {widths[row]:g} m wide; it must be {NARROWEST:g} to {WIDEST:g} m. "
                + (_FOR_MODELS if is_a_model else f"Give it another {_WIDTH}"),
            )
        steps = sizes(following(rows[:, :2]) - rows[:, :2])
        if not SHORTEST <= steps.sum() <= LONGEST:
            raise ValueError(
                f"The circuit is {steps.sum():,.0f} m long; it must be {SHORTEST:g} to "
                f"{LONGEST:,.0f} m. Are its coordinates in metres? "
                + (f"{_FOR_MODELS}." if steps.sum() < SHORTEST else "If not, give it a scale.")
            )
        if steps[-1] > max(3 * steps[:-1].max(), _OPEN_GAP):
            raise self._refusal(
                len(rows) - 1,
                f"the centre line ends {steps[-1]:,.0f} m from its start. Is the file cut short?"
                " If that is a straight, end with the first row again",
            )

    def _respaced(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The rows, thinned where they crowd and filled in where sparse; and where each is from."""
        points = self.rows[:, :2].tolist()
        kept = [0]

        def apart(one: int, other: int) -> bool:
            x, y = points[one][0] - points[other][0], points[one][1] - points[other][1]
            return bool(x * x + y * y >= _CLOSEST_POINTS * _CLOSEST_POINTS)

        for row in range(1, len(points)):
            if apart(row, kept[-1]):
                kept.append(row)
        while kept and not apart(kept[-1], 0):
            kept.pop()
        if len(kept) < 3:
            raise ValueError("The circuit's points lie too close together to make a loop.")
        rows = self.rows[kept]
        steps = following(rows) - rows
        pieces = np.ceil(sizes(steps) / _LONGEST_CELL).astype(np.int64)
        source = np.repeat(np.arange(len(rows)), pieces)
        share = (np.arange(len(source)) - (np.cumsum(pieces) - pieces)[source]) / pieces[source]
        return rows[source] + share[:, None] * steps[source], np.array(kept)[source]

    def _walls(self, rows: NDArray[np.float64], source: NDArray[np.int64]) -> tuple[Points, Points]:
        centre = (rows[:, :2] - rows[0, :2]) * [1, -1] / METRES_A_PIXEL
        sides = leftward(following(centre) - centre)
        doubling_back = source[dots(sides, following(sides, -1)) < -0.75]
        if doubling_back.size:
            reason = "the centre line doubles back. Is a point out of place?"
            raise self._refusal(doubling_back[0], reason)
        across = sides + following(sides, -1)
        across /= sizes(across)[:, None]
        left = centre + across * rows[:, 3:] / METRES_A_PIXEL
        right = centre - across * rows[:, 2:3] / METRES_A_PIXEL
        # In a bend that is tighter than the road is wide, the inner wall would fold over itself.
        ahead = -leftward(across)
        while True:
            left_folds, right_folds = _folds(left, ahead), _folds(right, ahead)
            folds = left_folds | right_folds
            if not folds.any():
                return left, right
            inward = _NARROWING * (right - left)
            left = left + left_folds[:, None] * inward
            right = right - right_folds[:, None] * inward
            pinched = source[folds & (sizes(left - right) * METRES_A_PIXEL < NARROWEST)]
            if pinched.size:
                raise self._refusal(pinched[0], _TOO_TIGHT)

    def _starting_place(self, seat: int) -> tuple[float, float, float, int]:
        """x, y, heading and cell. The seats are staggered, so that they fit on any road."""
        gates = self.gates
        side = -1 if seat % 2 else 1
        along = ((1 - 2 * seat) * GRID_STAGGER) % self.length
        cell = int(np.searchsorted(gates["along"], along, side="right")) - 1
        share = (along - gates["along"][cell]) / gates["span"][cell]
        left, right = (
            wall[cell] + share * (following(wall)[cell] - wall[cell])
            for wall in (self.left, self.right)
        )
        x, y = (left + right) / 2 + side * _GRID_SIDE * (left - right)
        # Rounded, since the last bit of atan2 differs from machine to machine.
        return x, y, round(math.atan2(left[0] - right[0], right[1] - left[1]), 6), cell

    def cells_at(self, x: float, y: float) -> NDArray[np.bool_]:
        """Which cells hold the point."""
        gates = self.gates
        point = np.array([[x, y]])
        slack = -1e-9
        inside = -heights(following(gates["line"]), point) >= slack
        for lines in (gates["line"], wall_lines(gates, LEFT), wall_lines(gates, RIGHT)):
            inside &= heights(lines, point) >= slack
        return inside

    def cell_of(self, x: float, y: float, heading: float, what: str = "A car") -> int:
        """Where the road passes over itself, the car is on the level that it points along."""
        inside = self.cells_at(x, y)
        if not inside.any():
            raise ValueError(
                f"{what} at ({x:g}, {y:g}) is not on the road of {self.name}. Places are in "
                "pixels, to which the circuit's to_pixels converts metres."
            )
        lines = self.gates["line"]
        aligned = lines["x"] * math.cos(heading) + lines["y"] * math.sin(heading)
        return int(np.where(inside, np.abs(aligned), -1).argmax())


def _folds(wall: Points, ahead: Points) -> NDArray[np.bool_]:
    """The corners at either end of a piece of wall that does not lead forward from gate to gate."""
    step = following(wall) - wall
    folded = np.minimum(dots(step, ahead), dots(step, following(ahead))) < _SHORTEST_WALL
    return np.asarray(folded | following(folded, -1))
