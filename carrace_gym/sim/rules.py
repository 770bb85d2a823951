"""The field and the two rule sets, as data."""

import cmath
import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

FIELD_SIZE = 400.0  # pixels a side
RACE_STEPS = 1000
CIRCUIT_STEPS = 700
STEPS_PER_SECOND = 20
_RADIUS_A_CAR = 7.0  # pixels: on such a circle, cars stand two lengths apart


RulesName: TypeAlias = Literal["cec2007", "ring"]

# The x, y and heading of each of two seats. In "ring", each waypoint is on a circle round the last.
_STARTS = {
    "cec2007": ((200, 180, 0), (200, 220, math.pi)),
    "ring": ((100, 200, 0), (300, 200, math.pi)),
}


def grid_of(rules: str, cars: int) -> Sequence[tuple[float, float, float]]:
    """More than two cars stand evenly round the centre, each as the first seat does."""
    if cars == 2:
        return _STARTS[rules]
    x, y, heading = _STARTS[rules][0]
    centre = complex(FIELD_SIZE / 2, FIELD_SIZE / 2)
    first = complex(x, y) - centre
    first *= max(1, _RADIUS_A_CAR * cars / abs(first))
    grid = []
    for seat in range(cars):
        turn = math.tau * seat / cars
        place = centre + first * cmath.exp(1j * turn)
        # Rounded, since the last bit of a cosine differs from machine to machine.
        grid.append((round(place.real, 6), round(place.imag, 6), heading + turn))
    return grid
