"""What the things in a race look like, for any camera. Details appear where there is room."""

from typing import NamedTuple

from carrace_gym.jit.compile import inline, routine
from carrace_gym.sim.car.collision import HALF_LENGTH, HALF_WIDTH
from carrace_gym.sim.circuits.gates import Gate, Gates
from carrace_gym.sim.field.waypoints import WAYPOINT_RADIUS
from carrace_gym.sim.pixels.raster import Canvas, Colour, box, ring
from carrace_gym.sim.state.arrays import Numbers

Point = tuple[float, float]

BACKGROUND = (15, 18, 25)
ASPHALT = (33, 38, 50)
GRASS = (22, 36, 33)
TEXT = (235, 238, 245)
FAINT = (132, 142, 163)
GOAL = (255, 209, 82)
GLASS = (20, 24, 34)
LAMPS = (255, 248, 220)
BARRIER, BARRIER_STRIPES = (240, 240, 232), (232, 112, 20)
CAR_COLOURS = (
    (255, 99, 92),
    (72, 178, 255),
    (96, 214, 122),
    (255, 160, 54),
    (186, 134, 255),
    (64, 224, 214),
    (255, 138, 206),
    (214, 218, 226),
)
_DETAILED = 0.5  # the zoom from which details are drawn


class Camera(NamedTuple):
    """It maps the ground to a frame."""

    x: float  # the point that it looks at
    y: float
    cos: float  # of the heading that points up in the frame
    sin: float
    zoom: float  # pixels of the frame for one of the ground
    middle: float  # of the frame


@inline
def turned(camera: Camera, x: float, y: float) -> Point:
    return y * camera.cos - x * camera.sin, -x * camera.cos - y * camera.sin


@inline
def seen(camera: Camera, x: float, y: float) -> Point:
    across, down = turned(camera, x - camera.x, y - camera.y)
    return camera.middle + camera.zoom * across, camera.middle + camera.zoom * down


@inline
def ends_of(gate: Gate, camera: Camera) -> tuple[Point, Point]:
    """Where its left end and its right are seen."""
    return seen(camera, gate.left_x, gate.left_y), seen(camera, gate.right_x, gate.right_y)


@inline
def mix(one: Colour, other: Colour, share: float) -> Colour:
    return (
        int(one[0] + share * (other[0] - one[0])),
        int(one[1] + share * (other[1] - one[1])),
        int(one[2] + share * (other[2] - one[2])),
    )


@routine
def draw_waypoint(canvas: Canvas, place: Point, zoom: float, is_current: bool) -> None:
    """It is the true circle that a car's centre must enter."""
    x, y = place
    radius = WAYPOINT_RADIUS * zoom
    colour = GOAL if is_current else FAINT
    if zoom < _DETAILED:
        ring(canvas, x, y, radius, -1.0 if is_current else 0.6 * radius, colour)
        return
    ring(canvas, x, y, radius, -1.0, colour)
    inner = radius - zoom * (1.6 if is_current else 0.9)
    ring(canvas, x, y, inner, -1.0, mix(ASPHALT, colour, 0.22 if is_current else 0.12))
    if is_current:
        ring(canvas, x, y, 3 * zoom, -1.0, colour)


@routine
def _panel(
    canvas: Canvas,
    pose: tuple[Point, Point],
    zoom: float,
    extent: tuple[float, float, float, float],
    colour: Colour,
) -> None:
    """A rectangle on a car. `extent` is in the car's own pixels, from its centre."""
    (x, y), (cos, sin) = pose
    rear, front, left, right = extent
    ahead, aside = zoom * (rear + front) / 2, zoom * (left + right) / 2
    centre = x + ahead * cos - aside * sin, y + ahead * sin + aside * cos
    box(canvas, centre, (cos, sin), zoom * (front - rear) / 2, zoom * (right - left) / 2, colour)


@routine
def draw_car(canvas: Canvas, place: Point, way: Point, zoom: float, colour: Colour) -> None:
    """The body is the rectangle that collides, and all else lies within it."""
    pose = place, way
    box(canvas, place, way, zoom * HALF_LENGTH, zoom * HALF_WIDTH, colour)
    if zoom >= _DETAILED:
        tail = -HALF_LENGTH, -8.2, -HALF_WIDTH, HALF_WIDTH
        _panel(canvas, pose, zoom, tail, mix(colour, GLASS, 0.45))
        _panel(canvas, pose, zoom, (-6.0, 3.8, -3.6, 3.6), GLASS)
        _panel(canvas, pose, zoom, (-4.3, 0.6, -3.0, 3.0), mix(colour, TEXT, 0.25))
        for left in (-4.4, 2.0):
            _panel(canvas, pose, zoom, (8.4, HALF_LENGTH, left, left + 2.4), LAMPS)


@routine
def draw_obstacle(canvas: Canvas, place: Point, way: Point, zoom: float) -> None:
    box(canvas, place, way, zoom * HALF_LENGTH, zoom * HALF_WIDTH, BARRIER)
    if zoom >= _DETAILED:
        for rear in (-HALF_LENGTH, -2.0, 6.0):
            stripe = rear, rear + 4, -HALF_WIDTH, HALF_WIDTH
            _panel(canvas, (place, way), zoom, stripe, BARRIER_STRIPES)


@inline
def cells_out_of_sight(gates: Gates, cell: int, camera: Camera, sizes: Point | Numbers) -> int:
    """How many, from this one on, surely are. So a frame costs the same on any length of circuit.

    `sizes` are those of the circuit: its longest cell, and its greatest width.
    """
    gate = gates[cell]
    longest = sizes[0]
    x, y = seen(camera, (gate.left_x + gate.right_x) / 2, (gate.left_y + gate.right_y) / 2)
    beyond = max(abs(x - camera.middle), abs(y - camera.middle)) - camera.middle - 4
    return int(max(beyond / camera.zoom - sizes[1] / 2, 0.0) / longest)
