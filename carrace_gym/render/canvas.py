"""A frame's layout and colours, and the camera that maps the ground onto its field."""

from dataclasses import dataclass

import pygame
from pygame import Color, Vector2

from carrace_gym.sim.rules import FIELD_SIZE

# The layout is in field pixels. Frame sides are multiples of 16, which video encoders want.
_BORDER = 8
_ZOOM = 20 / 13
FRAME_SIZE = (640, 720)
OVERSAMPLING = 2  # drawn larger and scaled down, for smooth edges
SCALE = _ZOOM * OVERSAMPLING
_TOP = FRAME_SIZE[1] / _ZOOM - FIELD_SIZE - _BORDER

BACKGROUND = Color(15, 18, 25)
ASPHALT, LINES = Color(33, 38, 50), Color(43, 49, 64)
TEXT, FAINT = Color(235, 238, 245), Color(132, 142, 163)
GOAL = Color(255, 209, 82)
CAR_COLOURS = (
    *(Color(255, 99, 92), Color(72, 178, 255), Color(96, 214, 122), Color(255, 160, 54)),
    *(Color(186, 134, 255), Color(64, 224, 214), Color(255, 138, 206), Color(214, 218, 226)),
)
GRASS = Color(22, 36, 33)
GLASS, LAMPS = Color(20, 24, 34), Color(255, 248, 220)

Point = tuple[float, float] | Vector2


def at(point: Point) -> Vector2:
    """Map a point of the field to the canvas."""
    return (Vector2(point) + Vector2(_BORDER, _TOP)) * SCALE


def size(pixels: float) -> int:
    return max(1, round(pixels * SCALE))


def box(x: float, y: float, width: float, height: float) -> pygame.Rect:
    return pygame.Rect(at((x, y)), (size(width), size(height)))


def palette() -> list[int]:
    """Red, green and blue of 256 colours that cover a frame, for GIFs."""
    inks = (TEXT, FAINT, GOAL, *CAR_COLOURS[:2])
    blends = [(paper, ink) for paper in (BACKGROUND, ASPHALT) for ink in inks]
    blends += [(ink, LAMPS) for ink in CAR_COLOURS[:2]] + [(ASPHALT, LINES), (GRASS, ASPHALT)]
    blends += [(GRASS, FAINT), (GLASS, ASPHALT)]
    further = [ink.lerp(ASPHALT, fifths / 5) for ink in CAR_COLOURS[2:] for fifths in range(5)]
    shades = (256 - len(further)) // len(blends)
    colours = [
        one.lerp(other, step / (shades - 1)) for one, other in blends for step in range(shades)
    ]
    return [channel for colour in colours + further for channel in colour[:3]]


@dataclass(frozen=True)
class Camera:
    centre: tuple[float, float] = (FIELD_SIZE / 2, FIELD_SIZE / 2)  # the point that it looks at
    zoom: float = 1.0

    def on_field(self, point: Point) -> Vector2:
        return (Vector2(point) - self.centre) * self.zoom + Vector2(FIELD_SIZE / 2)

    def at(self, point: Point) -> Vector2:
        """Map a point of the ground to the canvas."""
        return at(self.on_field(point))

    def size(self, pixels: float) -> int:
        return size(pixels * self.zoom)
