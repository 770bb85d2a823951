"""The observation on a circuit. Its units are those of the open field."""

import enum
import math

RANGEFINDERS = (5, 19)  # Agapitos's, which is the default, and van Hoorn's
MOST_RANGEFINDERS = 64
ROAD_POINT_SPACING = 50.0  # pixels
RANGE = 400.0  # pixels: enough to brake from top speed


class CircuitObs(enum.IntEnum):
    """The index of each entry of a circuit's observation: `obs[CircuitObs.OFFSET]`.

    The rangefinders for walls begin at `WALLS`, and those for cars follow them. Entries that the
    open field also has keep the same index. The manual's page for CarRaceCircuit-v2 says what each
    entry means.
    """

    SPEED = 0
    SPEED_LEFT = 1
    SPIN = 2
    OFFSET = 3
    TRACK_ANGLE = 4
    TRACK_COS = 5
    TRACK_SIN = 6
    MEAN_WIDTH = 7
    MEAN_BEND = 8
    WAYPOINT_DISTANCE = 9
    WAYPOINT_ANGLE = 10
    WAYPOINT_COS = 11
    WAYPOINT_SIN = 12
    NEXT_DISTANCE = 13
    NEXT_ANGLE = 14
    NEXT_COS = 15
    NEXT_SIN = 16
    OTHER_DISTANCE = 17
    OTHER_ANGLE = 18
    OTHER_COS = 19
    OTHER_SIN = 20
    OTHER_PRESENT = 21
    WALLS = 22


WALLS = CircuitObs.WALLS.value
TRACK = CircuitObs.OFFSET.value  # laid out like a point, with the offset in place of a distance
MOST_BEND = 16.0


def ray_angles(rangefinders: int) -> list[float]:
    """Radians to the left: straight ahead, and then left and right in turn, out to the sides.

    Of an even count, the last points straight back.
    """
    pairs = (rangefinders - 1) // 2
    fan = [
        side * pair * (math.pi / (2 * pairs)) for pair in range(1, pairs + 1) for side in (1, -1)
    ]
    return [0.0, *fan, math.pi][:rangefinders]
