"""Drawing a scene."""

import itertools
import math

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Color, Vector2

from carrace_gym.render.scene import CarView, Scene, short_name
from carrace_gym.sim.collision import HALF_LENGTH, HALF_WIDTH
from carrace_gym.sim.rules import FIELD, STEPS_PER_SECOND
from carrace_gym.sim.trails import TRAIL_STEPS
from carrace_gym.sim.waypoints import WAYPOINT_RADIUS

# The layout is in field pixels. Frame sides are multiples of 16, which video encoders want.
_BORDER, _HEADER, _GRID = 8, 56, 50
_ZOOM = 20 / 13
FRAME_SIZE = (640, 720)
_OVERSAMPLING = 2  # drawn larger and scaled down, for smooth edges
_SCALE = _ZOOM * _OVERSAMPLING
_TOP = FRAME_SIZE[1] / _ZOOM - FIELD - _BORDER

BACKGROUND = Color(15, 18, 25)
_ASPHALT, _LINES = Color(33, 38, 50), Color(43, 49, 64)
_TEXT, _FAINT = Color(235, 238, 245), Color(132, 142, 163)
_GOAL = Color(255, 209, 82)
_CAR_COLOURS = (Color(255, 99, 92), Color(72, 178, 255))
_GLASS, _LAMPS = Color(20, 24, 34), Color(255, 248, 220)

Point = tuple[float, float] | Vector2


def _at(point: Point) -> Vector2:
    """From the field to the canvas."""
    return (Vector2(point) + Vector2(_BORDER, _TOP)) * _SCALE


def _size(pixels: float) -> int:
    return max(1, round(pixels * _SCALE))


def _box(x: float, y: float, width: float, height: float) -> pygame.Rect:
    return pygame.Rect(_at((x, y)), (_size(width), _size(height)))


def palette() -> list[int]:
    """Red, green and blue of 256 colours that cover a frame, for GIFs."""
    inks = (_TEXT, _FAINT, _GOAL, *_CAR_COLOURS)
    blends = [(paper, ink) for paper in (BACKGROUND, _ASPHALT) for ink in inks]
    blends += [(ink, _LAMPS) for ink in _CAR_COLOURS] + [(_ASPHALT, _LINES), (_GLASS, _ASPHALT)]
    shades = 256 // len(blends)
    colours = [
        one.lerp(other, step / (shades - 1)) for one, other in blends for step in range(shades)
    ]
    return [channel for colour in colours for channel in colour[:3]]


class Painter:
    def __init__(self) -> None:
        pygame.font.init()
        self._canvas = pygame.Surface(Vector2(FRAME_SIZE) * _OVERSAMPLING, depth=32)
        self._fonts: dict[int, pygame.Font] = {}
        self._canvas.fill(BACKGROUND)
        self._field()
        self._backdrop = self._canvas.copy()

    def paint(self, scene: Scene) -> pygame.Surface:
        """The frame at twice its size. The surface is reused by the next call."""
        canvas = self._canvas
        canvas.blit(self._backdrop)
        # Fonts do not survive a pygame.quit() elsewhere in the program.
        pygame.font.init()
        self._fonts = {}
        self._header(scene)
        canvas.set_clip(_box(0, 0, FIELD, FIELD))
        self._waypoints(scene)
        cars = list(zip(scene.cars, _CAR_COLOURS, strict=False))
        for car, colour in cars:
            self._trail(car, colour)
        for car, colour in reversed(cars):
            if 0 <= car.x <= FIELD and 0 <= car.y <= FIELD:
                self._car(car, colour)
            else:
                self._marker(car, colour)
        if scene.banner:
            self._banner(scene)
        canvas.set_clip(None)
        return canvas

    def pixels(self, scene: Scene) -> NDArray[np.uint8]:
        """A new array of shape (height, width, 3)."""
        frame = pygame.transform.smoothscale(self.paint(scene), FRAME_SIZE)
        flat = np.frombuffer(pygame.image.tobytes(frame, "RGB"), np.uint8)
        return flat.reshape(FRAME_SIZE[1], FRAME_SIZE[0], 3).copy()

    def _field(self) -> None:
        field = _box(0, 0, FIELD, FIELD)
        pygame.draw.rect(self._canvas, _ASPHALT, field, border_radius=_size(4))
        for line in range(_GRID, int(FIELD), _GRID):
            pygame.draw.rect(self._canvas, _LINES, _box(line, 0, 0.6, FIELD))
            pygame.draw.rect(self._canvas, _LINES, _box(0, line, FIELD, 0.6))

    def _text(self, text: str, height: int, colour: Color, anchor: str, point: Point) -> None:
        if height not in self._fonts:
            self._fonts[height] = pygame.Font(None, _size(height))
        image = self._fonts[height].render(text, True, colour)
        self._canvas.blit(image, image.get_rect(**{anchor: _at(point)}))

    def _header(self, scene: Scene) -> None:
        sides = (("midleft", 2), ("midright", FIELD - 2))
        for car, colour, (anchor, x) in zip(scene.cars, _CAR_COLOURS, sides, strict=False):
            self._text(short_name(car.name), 14, _FAINT, anchor, (x, 7 - _HEADER))
            self._text(str(car.score), 38, colour, anchor, (x, 29 - _HEADER))
        limit = scene.step_limit
        steps = scene.steps if limit is None else max(0, limit - scene.steps)
        label = "time" if limit is None else "time left"
        self._text(label, 14, _FAINT, "center", (FIELD / 2, 7 - _HEADER))
        self._text(
            f"{steps / STEPS_PER_SECOND:.1f} s", 28, _TEXT, "center", (FIELD / 2, 28 - _HEADER)
        )
        if limit is not None:
            for colour, width in ((_LINES, FIELD), (_FAINT, FIELD * steps / limit)):
                if width > 0:
                    pygame.draw.rect(self._canvas, colour, _box(0, -9, width, 3), 0, _size(1.5))

    def _banner(self, scene: Scene) -> None:
        # It keeps clear of the current waypoint, and of the middle, where the cars start.
        height = 52 + 17 * len(scene.hints)
        top = 22 if scene.waypoint[1] > FIELD / 2 else FIELD - 22 - height
        panel = _box(30, top, FIELD - 60, height)
        veil = pygame.Surface(panel.size, pygame.SRCALPHA)
        pygame.draw.rect(veil, (*BACKGROUND[:3], 215), veil.get_rect(), border_radius=_size(8))
        self._canvas.blit(veil, panel)
        self._text(scene.banner, 36, _TEXT, "center", (FIELD / 2, top + 25))
        for line, hint in enumerate(scene.hints):
            self._text(
                hint, 16, _FAINT.lerp(_TEXT, 0.4), "center", (FIELD / 2, top + 52 + 17 * line)
            )

    def _waypoints(self, scene: Scene) -> None:
        # Each ring is the true circle that a car's centre must enter.
        radius = _size(WAYPOINT_RADIUS)
        if scene.next_waypoint is not None:
            centre, following = Vector2(scene.waypoint), Vector2(scene.next_waypoint)
            gap = centre.distance_to(following)
            for along in range(
                int(WAYPOINT_RADIUS) + 6, int(min(gap, 2 * FIELD) - WAYPOINT_RADIUS), 8
            ):
                dot = centre.move_towards(following, along)
                pygame.draw.circle(self._canvas, _ASPHALT.lerp(_FAINT, 0.45), _at(dot), _size(0.8))
            pygame.draw.circle(self._canvas, _ASPHALT.lerp(_FAINT, 0.12), _at(following), radius)
            pygame.draw.circle(self._canvas, _FAINT, _at(following), radius, _size(0.9))
        goal = _at(scene.waypoint)
        pygame.draw.circle(self._canvas, _ASPHALT.lerp(_GOAL, 0.22), goal, radius)
        pygame.draw.circle(self._canvas, _GOAL, goal, radius, _size(1.6))
        pygame.draw.circle(self._canvas, _GOAL, goal, _size(3))

    def _trail(self, car: CarView, colour: Color) -> None:
        points = [Vector2(x, y) for x, y in car.trail.tolist()]
        for index, (start, end) in enumerate(itertools.pairwise(points)):
            if start == end or max(map(abs, end)) > 2 * FIELD:
                continue
            freshness = 1 - (len(points) - 1 - index) / TRAIL_STEPS
            shade, width = _ASPHALT.lerp(colour, 0.75 * freshness), 0.4 + 1.2 * freshness
            side = (end - start).normalize().rotate(90) * width
            corners = (start + side, end + side, end - side, start - side)
            pygame.draw.polygon(self._canvas, shade, [_at(corner) for corner in corners])
            pygame.draw.circle(self._canvas, shade, _at(end), width * _SCALE)

    def _shape(self, colour: Color, origin: Point, heading: float, points: list[Point]) -> None:
        corners = [_at(origin + Vector2(point).rotate_rad(heading)) for point in points]
        pygame.draw.polygon(self._canvas, colour, corners)

    def _car(self, car: CarView, colour: Color) -> None:
        def panel(shade: Color, rear: float, front: float, left: float, right: float) -> None:
            corners: list[Point] = [(rear, left), (front, left), (front, right), (rear, right)]
            self._shape(shade, (car.x, car.y), car.heading, corners)

        # The body is the rectangle that collides, and all else lies within it.
        panel(colour, -HALF_LENGTH, HALF_LENGTH, -HALF_WIDTH, HALF_WIDTH)
        panel(colour.lerp(_GLASS, 0.45), -HALF_LENGTH, -8.2, -HALF_WIDTH, HALF_WIDTH)
        cabin: list[Point] = [(-6, -3.2), (2.5, -3.9), (4.2, -2), (4.2, 2), (2.5, 3.9), (-6, 3.2)]
        self._shape(_GLASS, (car.x, car.y), car.heading, cabin)
        panel(colour.lerp(_TEXT, 0.25), -4.3, 0.6, -3, 3)
        panel(_LAMPS, 8.4, HALF_LENGTH, -4.4, -2)
        panel(_LAMPS, 8.4, HALF_LENGTH, 2, 4.4)

    def _marker(self, car: CarView, colour: Color) -> None:
        """An arrow at the edge that points to a car off the field, and how far off it is."""
        place = Vector2(car.x, car.y)

        def inside(inset: float) -> Vector2:
            return Vector2(np.clip([car.x, car.y], inset, FIELD - inset).tolist())

        distance = place.distance_to(inside(0))
        if distance < HALF_LENGTH:
            self._car(car, colour)
        arrow = inside(10)
        outward = (place - arrow).normalize()
        outline: list[Point] = [(7, 0), (-5, 6), (-2, 0), (-5, -6)]
        self._shape(colour, arrow, math.atan2(outward.y, outward.x), outline)
        self._text(f"{distance:.0f}", 14, colour, "center", inside(18) - outward * 12)
