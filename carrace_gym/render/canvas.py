"""A frame's layout and palette."""

import pygame
from pygame import Color, Vector2

from carrace_gym.render.ground import LINES, ZOOM
from carrace_gym.sim.pixels.scene import (
    ASPHALT,
    BACKGROUND,
    CAR_COLOURS,
    FAINT,
    GLASS,
    GOAL,
    GRASS,
    LAMPS,
    TEXT,
)
from carrace_gym.sim.rules import FIELD_SIZE

# The layout is in field pixels. Frame sides are multiples of 16, which video encoders want.
FRAME_SIZE = (640, 720)
_BORDER = 8
_TOP = FRAME_SIZE[1] / ZOOM - FIELD_SIZE - _BORDER

Point = tuple[float, float] | Vector2


def at(point: Point) -> Vector2:
    """Map a point of the field to the frame."""
    return (Vector2(point) + Vector2(_BORDER, _TOP)) * ZOOM


def size(pixels: float) -> int:
    return max(1, round(pixels * ZOOM))


def box(x: float, y: float, width: float, height: float) -> pygame.Rect:
    return pygame.Rect(at((x, y)), (size(width), size(height)))


def palette() -> list[int]:
    """Red, green and blue of 256 colours that cover a frame, for GIFs."""
    inks = (TEXT, FAINT, GOAL, *CAR_COLOURS[:2])
    blends = [(paper, ink) for paper in (BACKGROUND, ASPHALT) for ink in inks]
    blends += [(ink, LAMPS) for ink in CAR_COLOURS[:2]] + [(ASPHALT, LINES), (GRASS, ASPHALT)]
    blends += [(GRASS, FAINT), (GLASS, ASPHALT)]
    further = [Color(ink).lerp(ASPHALT, k / 5) for ink in CAR_COLOURS[2:] for k in range(5)]
    shades = (256 - len(further)) // len(blends)
    colours = [
        Color(one).lerp(other, step / (shades - 1))
        for one, other in blends
        for step in range(shades)
    ]
    return [channel for colour in colours + further for channel in colour[:3]]
