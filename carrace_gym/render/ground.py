"""The square of a frame that shows the ground, from the shapes of the pixel observations.

Each kernel takes the frame's bytes from that square's first pixel on.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, kernel, routine
from carrace_gym.jit.maths import cos_sin, length
from carrace_gym.rollout.rollout import TRAIL_STEPS
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.field.waypoints import WAYPOINT_RADIUS
from carrace_gym.sim.pixels.raster import Canvas, Colour, box, fill, ring
from carrace_gym.sim.pixels.scene import (
    ASPHALT,
    FAINT,
    GOAL,
    GRASS,
    TEXT,
    Camera,
    Point,
    cells_out_of_sight,
    draw_car,
    draw_obstacle,
    draw_waypoint,
    ends_of,
    mix,
    seen,
)
from carrace_gym.sim.rules import FIELD_SIZE

Bytes = NDArray[np.uint8]


class View(NamedTuple):
    """The point that the camera looks at, and its zoom."""

    x: float
    y: float
    zoom: float


ZOOM = 20 / 13  # pixels of the frame for one of the field
SIDE = 616  # of the square, in pixels of the frame
_STRIDE = 3 * 640  # bytes from one row of the frame to the next
LINES = (43, 49, 64)
KERB = 2.5  # pixels, outside the road
_CHEQUERS = 10
_CELLS_AN_ARROW = 10


@inline
def _set_up(data: Bytes, view: View) -> tuple[Canvas, Camera]:
    camera = Camera(view.x, view.y, 0.0, -1.0, view.zoom * ZOOM, SIDE / 2)
    return Canvas(data, _STRIDE, SIDE, SIDE, 3), camera


@inline
def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


@routine
def _stroke(
    canvas: Canvas, start: Point, end: Point, left: float, right: float, colour: Colour
) -> None:
    """A strip along a line, from `left` to `right` of it. It overlaps the next a little."""
    size = length(end[0] - start[0], end[1] - start[1])
    if 0 < size < 1e4:
        cos, sin = (end[0] - start[0]) / size, (end[1] - start[1]) / size
        x, y = _between(start, end, 0.5)
        aside = (right - left) / 2
        centre = x - aside * sin, y + aside * cos
        box(canvas, centre, (cos, sin), size / 2 + 0.7, (left + right) / 2, colour)


@routine
def _pave(canvas: Canvas, corners: tuple[Point, Point, Point, Point]) -> None:
    """A cell of road, and a pixel more, which its kerbs then cover."""
    top = min(corners[0][1], corners[1][1], corners[2][1], corners[3][1])
    bottom = max(corners[0][1], corners[1][1], corners[2][1], corners[3][1])
    for row in range(max(int(top), 0), min(int(bottom) + 1, SIDE)):
        first, last = 1.0 * SIDE, 0.0
        y = min(max(row + 0.5, top), bottom)
        for side in range(4):
            start = corners[side]
            end = corners[(side + 1) % 4]
            if (start[1] - y) * (end[1] - y) <= 0 and start[1] != end[1]:
                x = _between(start, end, (y - start[1]) / (end[1] - start[1]))[0]
                first, last = min(first, x), max(last, x + 1)
        fill(canvas, row, max(int(first), 0), min(int(last), SIDE), ASPHALT)


@kernel
def paint_road(data: Bytes, view: View, gates: Gates, sizes: Point, waypoint: Point) -> None:
    """Where it crosses itself, the later stretch lies on top."""
    canvas, camera = _set_up(data, view)
    for row in range(SIDE):
        fill(canvas, row, 0, SIDE, GRASS)
    cell = 0
    while cell < len(gates):
        skipped = cells_out_of_sight(gates, cell, camera, sizes)
        if not skipped:
            left, right = ends_of(gates[cell], camera)
            kerb = KERB * camera.zoom
            far_left, far_right = ends_of(gates[cell + gates[cell].to_next], camera)
            _pave(canvas, (left, far_left, far_right, right))
            stripe = FAINT if cell // 2 % 2 else mix(FAINT, TEXT, 0.6)  # the stripes show the speed
            _stroke(canvas, left, far_left, kerb, 0.0, stripe)
            _stroke(canvas, right, far_right, 0.0, kerb, stripe)
            if cell % _CELLS_AN_ARROW == _CELLS_AN_ARROW // 2:
                x, y = _between(left, right, 0.5)
                colour = mix(ASPHALT, FAINT, 0.6)
                across, down = (right[0] - left[0]) / 8, (right[1] - left[1]) / 8
                for side in (-1, 1):
                    tail = x - down + side * across, y + across + side * down
                    _stroke(canvas, tail, (x, y), 0.9, 0.9, colour)
        cell += max(skipped, 1)
    left, right = ends_of(gates[0], camera)
    depth = 4 * camera.zoom
    for square in range(_CHEQUERS):
        start = _between(left, right, square / _CHEQUERS)
        end = _between(left, right, (square + 0.8) / _CHEQUERS)
        _stroke(canvas, start, end, depth * (square % 2), depth * (1 - square % 2), FAINT)
    x, y = seen(camera, waypoint[0], waypoint[1])
    ring(canvas, x, y, 2 * ZOOM, -1.0, GOAL)


@kernel
def paint_waypoints(data: Bytes, view: View, waypoint: Point, following: Point) -> None:
    """`following` is NaN if it is hidden."""
    canvas, camera = _set_up(data, view)
    goal = seen(camera, waypoint[0], waypoint[1])
    after = seen(camera, following[0], following[1])
    if not math.isnan(following[0]):
        gap = length(following[0] - waypoint[0], following[1] - waypoint[1])
        last_dot = int(min(gap, 2 * FIELD_SIZE) - WAYPOINT_RADIUS)
        for along in range(int(WAYPOINT_RADIUS) + 6, last_dot, 8):
            x, y = _between(goal, after, along / gap)
            ring(canvas, x, y, 0.8 * camera.zoom, -1.0, mix(ASPHALT, FAINT, 0.45))
        draw_waypoint(canvas, after, camera.zoom, False)
    draw_waypoint(canvas, goal, camera.zoom, True)


@kernel
def paint_trail(data: Bytes, view: View, trail: NDArray[np.float32], colour: Colour) -> None:
    canvas, camera = _set_up(data, view)
    for index in range(1, len(trail)):
        start = seen(camera, trail[index - 1, 0], trail[index - 1, 1])
        freshness = 1 - (len(trail) - index) / TRAIL_STEPS
        width = (0.4 + 1.2 * freshness) * camera.zoom
        shade = mix(ASPHALT, colour, 0.75 * freshness)
        _stroke(canvas, start, seen(camera, trail[index, 0], trail[index, 1]), width, width, shade)


@kernel
def paint_obstacle(data: Bytes, view: View, place: Point, heading: float) -> None:
    canvas, camera = _set_up(data, view)
    draw_obstacle(canvas, seen(camera, place[0], place[1]), cos_sin(heading), camera.zoom)


@kernel
def paint_car(data: Bytes, view: View, place: Point, heading: float, colour: Colour) -> None:
    canvas, camera = _set_up(data, view)
    draw_car(canvas, seen(camera, place[0], place[1]), cos_sin(heading), camera.zoom, colour)
