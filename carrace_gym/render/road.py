"""What a frame of a circuit has besides its road: a camera that follows the car, and a map."""

import functools
from collections.abc import Sequence

import numpy as np
import pygame
from pygame import Vector2

from carrace_gym.render.canvas import at, size
from carrace_gym.render.ground import KERB, LINES, ZOOM, View
from carrace_gym.rollout.scene import CarView
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.pixels.scene import BACKGROUND, CAR_COLOURS, FAINT
from carrace_gym.sim.rules import FIELD_SIZE

_LARGEST_WHOLE = 500.0  # pixels: the camera follows the car on a circuit that is larger
_FOLLOWING_ZOOM = 0.7
_LEAD_STEPS = 14  # it looks as far ahead as the car has come in this many steps
_LONGEST_LEAD = 180.0
_MAP = 84.0  # its longer side
_MAP_INSET = 8.0
_BRIDGE_GAP = 150.0  # pixels along the road, beyond which a cell is on another level


def fits(circuit: Circuit) -> bool:
    return bool(circuit.size.max() <= _LARGEST_WHOLE)


def view_of(circuit: Circuit, car: CarView) -> View:
    if fits(circuit):
        x, y = (circuit.size / 2).tolist()
        return View(x, y, zoom=min(1.0, FIELD_SIZE / (2 * max(x, y) + 4 * KERB)))
    place = Vector2(car.x, car.y)
    lead = place - car.trail[-_LEAD_STEPS:][0].tolist() if len(car.trail) else Vector2()
    centre = place.move_towards(place + lead, _LONGEST_LEAD)
    return View(centre.x, centre.y, _FOLLOWING_ZOOM)


def is_under_a_bridge(circuit: Circuit, car: CarView) -> bool:
    later = circuit.gates["along"][circuit.cells_at(car.x, car.y)] - car.along
    return bool(((later > _BRIDGE_GAP) & (later < circuit.length - _BRIDGE_GAP)).any())


@functools.lru_cache(8)
def _empty_map(circuit: Circuit) -> pygame.Surface:
    zoom = _MAP / circuit.size.max()
    panel = pygame.Surface((circuit.size * zoom + 2 * _MAP_INSET) * ZOOM, depth=24)
    panel.fill(BACKGROUND)
    pygame.draw.rect(panel, LINES, panel.get_rect(), 1)
    line = ((circuit.left + circuit.right) * (zoom / 2) + np.array(_MAP_INSET)) * ZOOM
    pygame.draw.aalines(panel, FAINT, True, line.tolist())
    return panel


def draw_map(frame: pygame.Surface, circuit: Circuit, cars: Sequence[CarView]) -> None:
    """The whole of a large circuit, in a corner."""
    panel = _empty_map(circuit)
    zoom = ZOOM * _MAP / circuit.size.max()
    corner = at(Vector2(FIELD_SIZE - _MAP_INSET / 2)) - panel.get_size()
    frame.blit(panel, corner)
    for car, colour in reversed(list(zip(cars, CAR_COLOURS, strict=False))):
        place = corner + Vector2(_MAP_INSET * ZOOM) + Vector2(car.x, car.y) * zoom
        pygame.draw.aacircle(frame, colour, place, size(2.4))
