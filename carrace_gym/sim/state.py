"""How races lie in memory.

Races come in blocks of `LANES`, a race to a lane. A block is one record with each field at a
constant offset, which lets LLVM turn a loop over lanes into vector instructions.
"""

from typing import Any, TypeAlias

import numpy as np

from carrace_gym.sim.observation import ENTRIES

LANES = 32
NOISE_VECTOR, NOISE_FIELDS = 8, 10  # four means and deviations, and then two switches
LONGEST_DELAY = 20  # steps
KEY_STATE = LONGEST_DELAY + 6  # the numbers that `limits.limited` keeps
MEMORY = 80  # the numbers that a compiled driver can keep from step to step

# A block's first car is the learner's, whichever seat (starting place) it has.
OWN, OPPONENT = 0, 1
# A car's `driver` when the action is put there from Python, or there is no car.
OUTSIDE = -1

# numba's records have no static types; these names say which dtype below is meant.
Car: TypeAlias = Any
Buffers: TypeAlias = Any
Block: TypeAlias = Any
Blocks: TypeAlias = np.ndarray[Any, np.dtype[np.void]]


def _lanes(dtype: type, *names: str) -> list[tuple[str, type, int]]:
    return [(name, dtype, LANES) for name in names]


# All fields are 8 bytes wide: with mixed widths, LLVM checks at run time whether they overlap.
_ANY_CAR = [
    *_lanes(np.float64, "x", "y", "vx", "vy", "heading", "spin"),
    *_lanes(np.float64, "cos", "sin"),  # of the heading
    *_lanes(np.float64, "entry_speed"),  # signed, as the last move began
    *_lanes(np.float64, "force_x", "force_y"),  # of engine and drag, within a move
    *_lanes(np.float64, "shaping"),  # what the reward counts beside points, for the last step
    *_lanes(np.float64, "scored"),  # what the last step added to the score
    *_lanes(np.int64, "last_action"),  # kept only while conduct is watched
]
CAR = np.dtype(
    [
        *_ANY_CAR,
        *_lanes(np.int64, "score", "idle_steps"),
        *_lanes(np.float64, "first_potential", "advance"),
    ],
    align=True,
)
_CIRCUIT_CAR = np.dtype(
    [
        *_ANY_CAR,
        *_lanes(np.float64, "score"),
        *_lanes(np.int64, "cell", "hit_wall"),  # a row of the gate table; 1 if so in the last step
        *_lanes(np.float64, "last_x", "last_y", "last_heading"),  # before the move
        *_lanes(np.float64, "along", "origin"),  # pixels round the lap, and where progress is 0
        *_lanes(np.float64, "ahead_x", "ahead_y"),  # a point in the direction of the road
        *_lanes(np.float64, "waypoint_x", "waypoint_y", "next_x", "next_y"),
    ],
    align=True,
)


def buffers_type(entries: int) -> np.dtype[np.void]:
    """All that a driver may read and write."""
    return np.dtype(
        [
            ("observation", np.float32, (entries, LANES)),
            *_lanes(np.int32, "action"),
            *_lanes(np.int32, "driver"),  # a row of the driver table, or OUTSIDE
            *_lanes(np.uint64, "stream"),
            ("memory", np.float32, (LANES, MEMORY)),  # zero at the start of a race
            ("wrong_action", np.int64),  # one that an added family chose, or else 0
            ("padding", np.uint8, 8),
        ],
        align=True,
    )


BUFFERS = buffers_type(ENTRIES)

NOISE = np.dtype(
    [
        ("fields", np.float32, LANES * NOISE_FIELDS),  # lane after lane
        *_lanes(np.uint64, "stream"),
        ("any", np.bool_),
        ("padding", np.uint8, 15),
    ],
    align=True,
)

# The same for every race of a batch.
SETUP = np.dtype(
    [
        ("reward_per_opponent_point", np.float64),
        ("reward_per_shaping", np.float64),
        ("last_step", np.int64),  # of a race, or 0 if it has no end
        ("reaction_delay", np.int16),
        ("key_hold", np.int16),
        ("limited_cars", np.int8),  # how many have those limits, from OWN on
        ("ring", np.bool_),
        ("advanced_cars", np.int8),  # how many are paid the dense reward's advance, from OWN on
        ("next_waypoint_visible", np.bool_),
    ],
    align=True,
)


def _block(car: Any, buffers: Any, *ground: Any) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("cars", car, 2),
            ("buffers", buffers, 2),
            ("noise", NOISE, 2),
            ("key_state", np.int8, (2, LANES, KEY_STATE)),
            *ground,
            *_lanes(np.uint64, "seed"),
            *_lanes(np.int64, "steps"),
            *_lanes(np.int8, "seat"),
            *_lanes(np.uint8, "duel", "collided"),
            ("setup", SETUP),
            ("lanes", np.int64),  # how many are in use
            ("any_duel", np.bool_),
            ("interrupted", np.bool_),  # set by another thread, it ends `kernels.run`
            ("padding", np.uint8, 6),  # to a multiple of 16 bytes, for aligned vector loads
        ],
        align=True,
    )


BLOCK = _block(
    CAR,
    BUFFERS,
    *_lanes(np.float64, "waypoint_x", "waypoint_y", "next_x", "next_y"),
    *_lanes(np.uint64, "waypoint_stream", "coin_stream"),
    # A stored list of waypoints is a span of the batch's track table; length 0 means none.
    *_lanes(np.int64, "track_start", "track_length", "track_cursor"),
)


def circuit_block(entries: int) -> np.dtype[np.void]:
    return _block(
        _CIRCUIT_CAR,
        buffers_type(entries),
        *_lanes(np.float64, "lap"),  # its length in pixels
        *_lanes(np.uint64, "start_stream"),
        *_lanes(np.uint8, "jittered"),
    )


# A compiled driver: the addresses of its code and of its float32 parameters.
DRIVER = np.dtype([("code", np.uintp), ("parameters", np.uintp)])
