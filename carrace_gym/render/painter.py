"""Drawing a scene."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Color, Vector2

from carrace_gym.render.canvas import (
    ASPHALT,
    BACKGROUND,
    CAR_COLOURS,
    FAINT,
    FRAME_SIZE,
    GLASS,
    LAMPS,
    LINES,
    OVERSAMPLING,
    SCALE,
    TEXT,
    Camera,
    Point,
    at,
    box,
    size,
)
from carrace_gym.render.field import FieldView
from carrace_gym.render.road import RoadView
from carrace_gym.rollout.scene import TRAIL_STEPS, CarView, Scene, short_name, shown_score
from carrace_gym.sim.car.collision import HALF_LENGTH, HALF_WIDTH
from carrace_gym.sim.rules import FIELD_SIZE, STEPS_PER_SECOND

_HEADER, _GRID, _BOARD = 56, 50, 140  # field pixels


class Painter:
    def __init__(self) -> None:
        pygame.font.init()
        self._canvas = pygame.Surface(Vector2(FRAME_SIZE) * OVERSAMPLING, depth=32)
        self._fonts: dict[int, pygame.Font] = {}
        self._camera = Camera()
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
        view = FieldView(scene) if scene.circuit is None else RoadView(scene, scene.circuit)
        self._camera = view.camera
        self._header(scene, view.caption)
        canvas.set_clip(box(0, 0, FIELD_SIZE, FIELD_SIZE))
        view.draw(canvas)
        cars = list(zip(scene.cars, CAR_COLOURS, strict=False))
        for car, colour in cars:
            self._trail(car, colour)
        view.draw_over_trails(canvas)
        for car, colour in reversed(cars):
            if not all(0 <= each <= FIELD_SIZE for each in self._camera.on_field((car.x, car.y))):
                self._marker(car, colour)
            else:
                self._car(car, view.colour(car, colour))
        if scene.banner:
            self._banner(scene, view.focus)
        canvas.set_clip(None)
        return canvas

    def pixels(self, scene: Scene) -> NDArray[np.uint8]:
        """A new array of shape (height, width, 3)."""
        frame = pygame.transform.smoothscale(self.paint(scene), FRAME_SIZE)
        flat = np.frombuffer(pygame.image.tobytes(frame, "RGB"), np.uint8)
        return flat.reshape(FRAME_SIZE[1], FRAME_SIZE[0], 3).copy()

    def _field(self) -> None:
        field = box(0, 0, FIELD_SIZE, FIELD_SIZE)
        pygame.draw.rect(self._canvas, ASPHALT, field, border_radius=size(4))
        for line in range(_GRID, int(FIELD_SIZE), _GRID):
            pygame.draw.rect(self._canvas, LINES, box(line, 0, 0.6, FIELD_SIZE))
            pygame.draw.rect(self._canvas, LINES, box(0, line, FIELD_SIZE, 0.6))

    def _text(self, text: str, height: int, colour: Color, anchor: str, point: Point) -> None:
        if height not in self._fonts:
            self._fonts[height] = pygame.Font(None, size(height))
        image = self._fonts[height].render(text, True, colour)
        self._canvas.blit(image, image.get_rect(**{anchor: at(point)}))

    def _header(self, scene: Scene, caption: Callable[[CarView], str]) -> None:
        sides = (("midleft", 2), ("midright", FIELD_SIZE - 2))
        if len(scene.cars) > len(sides):
            self._leaderboard(scene)
        else:
            for car, colour, (anchor, x) in zip(scene.cars, CAR_COLOURS, sides, strict=False):
                self._text(caption(car), 14, FAINT, anchor, (x, 7 - _HEADER))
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
        """The cars in order of score, in a column on each side of the clock."""
        cars = sorted(zip(scene.cars, CAR_COLOURS, strict=False), key=lambda each: -each[0].score)
        rows = -(-len(cars) // 2)
        for place, (car, colour) in enumerate(cars):
            column, row = divmod(place, rows)
            x, y = 2 + column * (FIELD_SIZE - _BOARD - 4), 4 + 11 * row - _HEADER
            self._text(f"{place + 1}  {short_name(car.name)}", 14, colour, "midleft", (x, y))
            self._text(shown_score(car.score), 14, colour, "midright", (x + _BOARD, y))

    def _banner(self, scene: Scene, focus: Point) -> None:
        shunned = self._camera.on_field(focus)
        height = 52 + 17 * len(scene.hints)
        top = 22 if shunned.y > FIELD_SIZE / 2 else FIELD_SIZE - 22 - height
        panel = box(30, top, FIELD_SIZE - 60, height)
        veil = pygame.Surface(panel.size, pygame.SRCALPHA)
        pygame.draw.rect(veil, (*BACKGROUND[:3], 215), veil.get_rect(), border_radius=size(8))
        self._canvas.blit(veil, panel)
        self._text(scene.banner, 36, TEXT, "center", (FIELD_SIZE / 2, top + 25))
        for line, hint in enumerate(scene.hints):
            self._text(
                hint, 16, FAINT.lerp(TEXT, 0.4), "center", (FIELD_SIZE / 2, top + 52 + 17 * line)
            )

    def _trail(self, car: CarView, colour: Color) -> None:
        points = [Vector2(x, y) for x, y in car.trail.tolist()]
        for index, (start, end) in enumerate(itertools.pairwise(points)):
            if start == end or max(map(abs, self._camera.on_field(end))) > 2 * FIELD_SIZE:
                continue
            freshness = 1 - (len(points) - 1 - index) / TRAIL_STEPS
            shade, width = ASPHALT.lerp(colour, 0.75 * freshness), 0.4 + 1.2 * freshness
            side = (end - start).normalize().rotate(90) * width
            corners = (start + side, end + side, end - side, start - side)
            pygame.draw.polygon(
                self._canvas, shade, [self._camera.at(corner) for corner in corners]
            )
            pygame.draw.circle(
                self._canvas, shade, self._camera.at(end), width * SCALE * self._camera.zoom
            )

    def _shape(self, colour: Color, origin: Point, heading: float, points: list[Point]) -> None:
        corners = [self._camera.at(origin + Vector2(point).rotate_rad(heading)) for point in points]
        pygame.draw.polygon(self._canvas, colour, corners)

    def _car(self, car: CarView, colour: Color) -> None:
        def panel(shade: Color, rear: float, front: float, left: float, right: float) -> None:
            corners: list[Point] = [(rear, left), (front, left), (front, right), (rear, right)]
            self._shape(shade, (car.x, car.y), car.heading, corners)

        # The body is the rectangle that collides, and all else lies within it.
        panel(colour, -HALF_LENGTH, HALF_LENGTH, -HALF_WIDTH, HALF_WIDTH)
        panel(colour.lerp(GLASS, 0.45), -HALF_LENGTH, -8.2, -HALF_WIDTH, HALF_WIDTH)
        cabin: list[Point] = [(-6, -3.2), (2.5, -3.9), (4.2, -2), (4.2, 2), (2.5, 3.9), (-6, 3.2)]
        self._shape(GLASS, (car.x, car.y), car.heading, cabin)
        panel(colour.lerp(TEXT, 0.25), -4.3, 0.6, -3, 3)
        panel(LAMPS, 8.4, HALF_LENGTH, -4.4, -2)
        panel(LAMPS, 8.4, HALF_LENGTH, 2, 4.4)

    def _marker(self, car: CarView, colour: Color) -> None:
        """An arrow at the edge that points to a car off the field, and how far off it is."""
        place = self._camera.on_field((car.x, car.y))

        def inside(inset: float) -> Vector2:
            return Vector2(np.clip([place.x, place.y], inset, FIELD_SIZE - inset).tolist())

        distance = place.distance_to(inside(0)) / self._camera.zoom
        if distance < HALF_LENGTH:
            self._car(car, colour)
        arrow = inside(10)
        outward = (place - arrow).normalize()
        outline: list[Point] = [(7, 0), (-5, 6), (-2, 0), (-5, -6)]
        turn = math.atan2(outward.y, outward.x)
        corners = [at(arrow + Vector2(point).rotate_rad(turn)) for point in outline]
        pygame.draw.polygon(self._canvas, colour, corners)
        self._text(f"{distance:.0f}", 14, colour, "center", inside(18) - outward * 12)
