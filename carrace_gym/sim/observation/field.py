"""The observation in the open field: its entries, units and bounds."""

import enum

OBSERVATION_VERSION = "v0"  # the suffix of the env ids that give this observation

DISTANCE_UNIT = 200.0  # pixels: half the field
SPEED_UNIT = 10.0  # pixels a step: half the top speed
DIAGONAL = 565.0  # pixels: the thesis's unit of distance

# A car can leave the field for good, so unbounded entries are cut off. No car reaches these
# limits in 1000 steps.
DISTANCE_LIMIT = 128.0
SPEED_LIMIT = 4.0
SPIN_LIMIT = 8.0


class Obs(enum.IntEnum):
    """The index of each entry of the open field's observation: `obs[Obs.SPEED]`.

    Distances are in units of 200 pixels, speeds of 10 pixels a step, and angles of pi radians.
    The manual's page for CarRace-v0 says what each entry means.
    """

    SPEED = 0
    SPEED_LEFT = 1
    SPIN = 2
    X = 3
    Y = 4
    HEADING = 5
    HEADING_COS = 6
    HEADING_SIN = 7
    SCORED = 8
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
    OTHER_SCORED = 22
    OTHER_SPEED_AHEAD = 23
    OTHER_SPEED_LEFT = 24
    OTHER_HEADING_COS = 25
    OTHER_HEADING_SIN = 26
    OTHER_TO_WAYPOINT = 27


ENTRIES = len(Obs)

# The four entries that locate a point follow one another in this order.
DISTANCE, ANGLE, COS, SIN = range(4)
WAYPOINT = Obs.WAYPOINT_DISTANCE.value
NEXT = Obs.NEXT_DISTANCE.value
OTHER = Obs.OTHER_DISTANCE.value
