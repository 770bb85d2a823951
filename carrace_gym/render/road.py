"""Drawing a circuit."""

from collections.abc import Sequence

import numpy as np
import pygame
from pygame import Color, Vector2

from carrace_gym.render.canvas import (
    ASPHALT,
    BACKGROUND,
    CAR_COLOURS,
    FAINT,
    GOAL,
    GRASS,
    LINES,
    SCALE,
    TEXT,
    Camera,
    at,
    box,
    size,
)
from carrace_gym.rollout.scene import CarView, Scene, short_name
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.gates import following
from carrace_gym.sim.rules import FIELD_SIZE

_LARGEST_WHOLE = 500.0  # pixels: the camera follows the car on a circuit that is larger
_FOLLOWING_ZOOM = 0.7
_LEAD_STEPS, _LONGEST_LEAD = 14, 180.0  # it looks as far ahead as the car has just come
_WALL = 2.5  # pixels, outside the road
_MAP, _MAP_INSET = 84.0, 8.0
_CHEQUERS = 10
_CELLS_AN_ARROW = 10
_BRIDGE_GAP = 150.0  # pixels along the road, beyond which a cell is on another level


class RoadView:
    """What `FieldView` is for the open field."""

    def __init__(self, scene: Scene, circuit: Circuit) -> None:
        self.scene, self.circuit, own = scene, circuit, scene.cars[0]
        self.camera, self.focus = _camera_for(circuit, own), (own.x, own.y)

    def caption(self, car: CarView) -> str:
        return f"{short_name(car.name)}, lap {car.laps + 1}"

    def colour(self, car: CarView, own: Color) -> Color:
        """The car's colour, which is dimmed under a bridge."""
        circuit = self.circuit
        later = circuit.gates["along"][circuit.cells_at(car.x, car.y)] - car.along
        is_below = ((later > _BRIDGE_GAP) & (later < circuit.length - _BRIDGE_GAP)).any()
        return own.lerp(ASPHALT, 0.65) if is_below else own

    def draw(self, canvas: pygame.Surface) -> None:
        _draw_road(canvas, self.camera, self.circuit)
        pygame.draw.circle(canvas, GOAL, self.camera.at(self.scene.waypoint), size(2))

    def draw_over_trails(self, canvas: pygame.Surface) -> None:
        if not self.scene.banner and not _fits(self.circuit):
            _draw_map(canvas, self.circuit, self.scene.cars)


def _fits(circuit: Circuit) -> bool:
    return bool(circuit.size.max() <= _LARGEST_WHOLE)


def _camera_for(circuit: Circuit, car: CarView) -> Camera:
    if _fits(circuit):
        x, y = (circuit.size / 2).tolist()
        return Camera((x, y), min(1.0, FIELD_SIZE / (circuit.size.max() + 4 * _WALL)))
    place = Vector2(car.x, car.y)
    lead = place - car.trail[-_LEAD_STEPS:][0].tolist() if len(car.trail) else Vector2()
    centre = place.move_towards(place + lead, _LONGEST_LEAD)
    return Camera((centre.x, centre.y), _FOLLOWING_ZOOM)


def _draw_road(canvas: pygame.Surface, camera: Camera, circuit: Circuit) -> None:
    """Where it crosses itself, the later stretch lies on top."""
    pygame.draw.rect(canvas, GRASS, box(0, 0, FIELD_SIZE, FIELD_SIZE), border_radius=size(4))
    left, right = circuit.left, circuit.right
    outward = (left - right) * (_WALL / np.linalg.norm(left - right, axis=1))[:, None]
    edges = np.stack([left + outward, left, right, right - outward], axis=1)
    edges = (edges - camera.centre) * (camera.zoom * SCALE) + np.array(
        at((FIELD_SIZE / 2, FIELD_SIZE / 2))
    )
    cells = np.stack([edges, following(edges)], axis=1)
    seen = (cells.max(axis=(1, 2)) > 0) & (cells.min(axis=(1, 2)) < canvas.get_size())
    for cell in np.flatnonzero(seen.all(axis=1)).tolist():
        near, far = cells[cell].tolist()
        # The stripes show the speed.
        kerb = FAINT if cell // 2 % 2 else FAINT.lerp(TEXT, 0.6)
        for strip, colour in enumerate((kerb, ASPHALT, kerb)):
            corners = near[strip], far[strip], far[strip + 1], near[strip + 1]
            pygame.draw.polygon(canvas, colour, corners)
        if cell % _CELLS_AN_ARROW == _CELLS_AN_ARROW // 2:
            _arrow(canvas, Vector2(near[1]), Vector2(near[2]))
    _start_line(canvas, camera, Vector2(left[0].tolist()), Vector2(right[0].tolist()))


def _arrow(canvas: pygame.Surface, left: Vector2, right: Vector2) -> None:
    """A chevron in the middle of the road, which points in the direction of travel."""
    tip, across = left.lerp(right, 0.5), (right - left) / 8
    behind = tip + across.rotate(90)
    points = behind - across, tip, behind + across
    pygame.draw.lines(canvas, ASPHALT.lerp(FAINT, 0.6), False, points, size(1.2))


def _start_line(canvas: pygame.Surface, camera: Camera, left: Vector2, right: Vector2) -> None:
    across = (right - left) / _CHEQUERS
    along = across.normalize().rotate(90) * 4
    for square in range(_CHEQUERS):
        corner, way = left + square * across, along * (1 if square % 2 else -1)
        corners = corner, corner + across, corner + across + way, corner + way
        pygame.draw.polygon(canvas, FAINT, [camera.at(each) for each in corners])


def _draw_map(canvas: pygame.Surface, circuit: Circuit, cars: Sequence[CarView]) -> None:
    """The whole of a large circuit, in a corner."""
    zoom = _MAP / circuit.size.max()
    width, height = (circuit.size * zoom + 2 * _MAP_INSET).tolist()
    corner = Vector2(FIELD_SIZE - width, FIELD_SIZE - height) - Vector2(_MAP_INSET / 2)
    panel = box(corner.x, corner.y, width, height)
    pygame.draw.rect(canvas, BACKGROUND, panel, border_radius=size(4))
    pygame.draw.rect(canvas, LINES, panel, size(0.6), border_radius=size(4))
    origin = at(corner + Vector2(_MAP_INSET))
    line = (circuit.left + circuit.right) * (zoom * SCALE / 2) + np.array(origin)
    pygame.draw.lines(canvas, FAINT, True, line.tolist(), size(1))
    marks: list[tuple[CarView, Color]] = list(zip(cars, CAR_COLOURS, strict=False))
    for car, colour in reversed(marks):
        pygame.draw.circle(canvas, colour, origin + Vector2(car.x, car.y) * zoom * SCALE, size(2.4))
