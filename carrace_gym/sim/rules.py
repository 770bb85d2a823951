"""The field and the two rule sets, as data."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

FIELD_SIZE = 400.0  # pixels a side
RACE_STEPS = 1000
CIRCUIT_STEPS = 700
STEPS_PER_SECOND = 20
_RADIUS_A_CAR = 7.0  # pixels: on such a circle, cars stand two lengths apart


RulesName: TypeAlias = Literal["cec2007", "ring"]


@dataclass(frozen=True)
class Rules:
    starts: tuple[tuple[float, float, float], ...]  # x, y and heading for each seat
    ring: bool  # whether each waypoint lies on a circle around the one before

    def grid(self, cars: int) -> Sequence[tuple[float, float, float]]:
        """More than two cars stand evenly round the centre, each as the first seat does."""
        if cars == len(self.starts):
            return self.starts
        (x, y, heading), centre = self.starts[0], complex(FIELD_SIZE / 2, FIELD_SIZE / 2)
        first = complex(x, y) - centre
        first *= max(1, _RADIUS_A_CAR * cars / abs(first))
        turns = [math.tau * seat / cars for seat in range(cars)]
        places = [centre + first * cmath.exp(1j * turn) for turn in turns]
        # Rounded, since the last bit of a cosine differs from machine to machine.
        return [
            (round(place.real, 6), round(place.imag, 6), heading + turn)
            for place, turn in zip(places, turns, strict=True)
        ]


RULES: dict[str, Rules] = {
    "cec2007": Rules(starts=((200, 180, 0), (200, 220, math.pi)), ring=False),
    "ring": Rules(starts=((100, 200, 0), (300, 200, math.pi)), ring=True),
}
