"""Drawing a scene: its ground by the kernels, and its text by pygame."""

import functools
import math

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Color, Vector2

from carrace_gym.render import ground, road
from carrace_gym.render.canvas import FRAME_SIZE, Point, at, box, size
from carrace_gym.render.ground import LINES, View
from carrace_gym.rollout.scene import CarView, Scene, short_name, shown_score
from carrace_gym.sim.pixels.raster import Colour
from carrace_gym.sim.pixels.scene import ASPHALT, BACKGROUND, CAR_COLOURS, FAINT, TEXT
from carrace_gym.sim.rules import FIELD_SIZE, STEPS_PER_SECOND

# In field pixels.
_HEADER = 56  # its height
_GRID = 50  # between its lines
_BOARD = 140  # the width of a column of the leaderboard
_HINTS = (173, 180, 196)
_WHOLE_FIELD = View(FIELD_SIZE / 2, FIELD_SIZE / 2, zoom=1.0)
_SQUARE = box(0, 0, FIELD_SIZE, FIELD_SIZE)


@functools.cache
def _font(height: int) -> pygame.Font:
    pygame.font.init()
    return pygame.Font(None, size(height))


@functools.lru_cache(256)
def _text_image(text: str, height: int, colour: Colour) -> pygame.Surface:
    try:
        return _font(height).render(text, True, colour)
    except pygame.error:  # fonts do not survive a pygame.quit() elsewhere in the program
        _font.cache_clear()
        return _font(height).render(text, True, colour)


def _on_field(view: View, point: Point) -> Vector2:
    return (Vector2(point) - (view.x, view.y)) * view.zoom + Vector2(FIELD_SIZE / 2)


class Painter:
    def __init__(self) -> None:
        self._backdrop = np.full((*FRAME_SIZE[::-1], 3), BACKGROUND, np.uint8)
        self._canvas = pygame.image.frombuffer(self._backdrop.data, FRAME_SIZE, "RGB")
        pygame.draw.rect(self._canvas, ASPHALT, _SQUARE, border_radius=size(4))
        for line in range(_GRID, int(FIELD_SIZE), _GRID):
            pygame.draw.rect(self._canvas, LINES, box(line, 0, 0.6, FIELD_SIZE))
            pygame.draw.rect(self._canvas, LINES, box(0, line, FIELD_SIZE, 0.6))

    def paint(self, scene: Scene) -> pygame.Surface:
        self.pixels(scene)
        return self._canvas

    def pixels(self, scene: Scene) -> NDArray[np.uint8]:
        """A new array of shape (height, width, 3)."""
        circuit = scene.circuit
        own = scene.cars[0]
        frame = self._backdrop.copy()
        self._canvas = pygame.image.frombuffer(frame.data, FRAME_SIZE, "RGB")
        self._header(scene)
        self._canvas.set_clip(_SQUARE)
        view = _WHOLE_FIELD if circuit is None else road.view_of(circuit, own)
        square = frame[_SQUARE.top :].ravel()[3 * _SQUARE.left :]
        if circuit is None:
            following = scene.next_waypoint or (math.nan, math.nan)
            ground.paint_waypoints(square, view, scene.waypoint, following)
        else:
            ground.paint_road(square, view, circuit.gates, circuit.cell_sizes, scene.waypoint)
        cars = list(zip(scene.cars, CAR_COLOURS, strict=False))
        for car, colour in cars:
            ground.paint_trail(square, view, car.trail, colour)
        for x, y, heading in scene.obstacles:
            ground.paint_obstacle(square, view, (x, y), heading)
        if circuit is not None and not scene.banner and not road.fits(circuit):
            road.draw_map(self._canvas, circuit, scene.cars)
        for car, colour in reversed(cars):
            shade = colour
            if circuit is not None and road.is_under_a_bridge(circuit, car):
                dimmed = Color(colour).lerp(ASPHALT, 0.65)
                shade = dimmed.r, dimmed.g, dimmed.b
            ground.paint_car(square, view, (car.x, car.y), car.heading, shade)
            if not all(0 <= each <= FIELD_SIZE for each in _on_field(view, (car.x, car.y))):
                self._marker(car, colour, view)
        if scene.banner:
            self._banner(scene, _on_field(view, (own.x, own.y) if circuit else scene.waypoint))
        self._canvas.set_clip(None)
        return frame

    def _text(self, text: str, height: int, colour: Colour, anchor: str, point: Point) -> None:
        image = _text_image(text, height, colour)
        self._canvas.blit(image, image.get_rect(**{anchor: at(point)}))

    def _header(self, scene: Scene) -> None:
        sides = (("midleft", 2), ("midright", FIELD_SIZE - 2))
        if len(scene.cars) > len(sides):
            self._leaderboard(scene)
        else:
            for car, colour, (anchor, x) in zip(scene.cars, CAR_COLOURS, sides, strict=False):
                lap = "" if scene.circuit is None else f", lap {car.laps + 1}"
                self._text(short_name(car.name) + lap, 14, FAINT, anchor, (x, 7 - _HEADER))
                self._text(shown_score(car.score), 38, colour, anchor, (x, 29 - _HEADER))
        limit = scene.step_limit
        steps = scene.steps if limit is None else max(0, limit - scene.steps)
        label = "time" if limit is None else "time left"
        self._text(label, 14, FAINT, "center", (FIELD_SIZE / 2, 7 - _HEADER))
        self._text(
            f"{steps / STEPS_PER_SECOND:.1f} s", 28, TEXT, "center", (FIELD_SIZE / 2, 28 - _HEADER)
        )
        if limit is not None:
            for colour, width in ((LINES, FIELD_SIZE), (FAINT, FIELD_SIZE * steps / limit)):
                if width > 0:
                    pygame.draw.rect(self._canvas, colour, box(0, -9, width, 3), 0, size(1.5))

    def _leaderboard(self, scene: Scene) -> None:
        """The cars in order of place, in a column on each side of the clock."""
        cars = list(zip(scene.cars, CAR_COLOURS, strict=False))
        cars.sort(key=lambda each: -(each[0].distance if scene.circuit else each[0].score))
        rows = math.ceil(len(cars) / 2)
        for place, (car, colour) in enumerate(cars):
            column, row = divmod(place, rows)
            x = 2 + column * (FIELD_SIZE - _BOARD - 4)
            y = 4 + 11 * row - _HEADER
            self._text(f"{place + 1}  {short_name(car.name)}", 14, colour, "midleft", (x, y))
            self._text(shown_score(car.score), 14, colour, "midright", (x + _BOARD, y))

    def _banner(self, scene: Scene, shunned: Vector2) -> None:
        height = 52 + 17 * len(scene.hints)
        top = 22 if shunned.y > FIELD_SIZE / 2 else FIELD_SIZE - 22 - height
        panel = box(30, top, FIELD_SIZE - 60, height)
        veil = pygame.Surface(panel.size, pygame.SRCALPHA)
        pygame.draw.rect(veil, (*BACKGROUND, 215), veil.get_rect(), border_radius=size(8))
        self._canvas.blit(veil, panel)
        self._text(scene.banner, 36, TEXT, "center", (FIELD_SIZE / 2, top + 25))
        for line, hint in enumerate(scene.hints):
            self._text(hint, 16, _HINTS, "center", (FIELD_SIZE / 2, top + 52 + 17 * line))

    def _marker(self, car: CarView, colour: Colour, view: View) -> None:
        """An arrow at the edge that points to a car off the field, and how far off it is."""
        place = _on_field(view, (car.x, car.y))

        def inside(inset: float) -> Vector2:
            return Vector2([min(max(each, inset), FIELD_SIZE - inset) for each in place])

        arrow = inside(10)
        outward = (place - arrow).normalize()
        outline: list[Point] = [(7, 0), (-5, 6), (-2, 0), (-5, -6)]
        turn = math.atan2(outward.y, outward.x)
        corners = [at(arrow + Vector2(point).rotate_rad(turn)) for point in outline]
        pygame.draw.polygon(self._canvas, colour, corners)
        pygame.draw.aalines(self._canvas, colour, True, corners)
        distance = place.distance_to(inside(0)) / view.zoom
        self._text(f"{distance:.0f}", 14, colour, "center", inside(18) - outward * 12)
