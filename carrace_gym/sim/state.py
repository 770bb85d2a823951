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
HANDS = LONGEST_DELAY + 6  # the numbers that `limits.limited` keeps
MEMORY = 80  # the numbers that a compiled driver can keep from step to step

# A block's first car is the learner's, whichever seat (starting place) it has.
OWN, RIVAL = 0, 1
# A cockpit's `driver` when the action is put there from Python, or there is no car.
OUTSIDE = -1

# numba's records have no static types; these names say which dtype below is meant.
Car: TypeAlias = Any
Cockpit: TypeAlias = Any
Block: TypeAlias = Any
Blocks: TypeAlias = np.ndarray[Any, np.dtype[np.void]]


def _lanes(dtype: type, *names: str) -> list[tuple[str, type, int]]:
    return [(name, dtype, LANES) for name in names]


# All fields are 8 bytes wide: with mixed widths, LLVM checks at run time whether they overlap.
CAR = np.dtype(
    [
        *_lanes(np.float64, "x", "y", "vx", "vy", "heading", "spin"),
        *_lanes(np.float64, "cos", "sin"),  # of the heading
        *_lanes(np.float64, "entry_speed"),  # signed, as the last move began
        *_lanes(np.float64, "force_x", "force_y"),  # of engine and drag, within a move
        *_lanes(np.float64, "progress"),  # pixels gained on the waypoint in the last step
        *_lanes(np.int64, "score"),
        *_lanes(np.int64, "idle_steps", "last_action"),  # kept only by `observe_conduct`
        *_lanes(np.float64, "scored"),  # 1 if it scored in the last step
    ],
    align=True,
)

# All that a driver may read and write.
COCKPIT = np.dtype(
    [
        ("observation", np.float32, (ENTRIES, LANES)),
        *_lanes(np.int32, "action"),
        *_lanes(np.int32, "driver"),  # a row of the driver table, or OUTSIDE
        *_lanes(np.uint64, "stream"),
        ("memory", np.float32, (LANES, MEMORY)),  # zero at the start of a race
    ],
    align=True,
)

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
        ("reward_per_rival_point", np.float64),
        ("reward_per_pixel", np.float64),
        ("reaction_delay", np.int16),
        ("key_hold", np.int16),
        ("limited_cars", np.int8),  # how many have those limits, from OWN on
        ("ring", np.bool_),
        ("next_waypoint_visible", np.bool_),
    ],
    align=True,
)

BLOCK = np.dtype(
    [
        ("cars", CAR, 2),
        ("cockpits", COCKPIT, 2),
        ("noise", NOISE, 2),
        ("hands", np.int8, (2, LANES, HANDS)),
        *_lanes(np.float64, "waypoint_x", "waypoint_y", "next_x", "next_y"),
        *_lanes(np.uint64, "seed", "waypoint_stream", "coin_stream"),
        *_lanes(np.int64, "steps"),
        # A stored list of waypoints is a span of the batch's track table; length 0 means none.
        *_lanes(np.int64, "track_start", "track_length", "track_cursor"),
        *_lanes(np.int8, "seat"),
        *_lanes(np.uint8, "duel", "collided"),
        ("setup", SETUP),
        ("lanes", np.int64),  # how many are in use
        ("any_duel", np.bool_),
        ("padding", np.uint8, 15),  # to a multiple of 16 bytes, which keeps vector loads aligned
    ],
    align=True,
)

# A compiled driver: the addresses of its code and of its float32 parameters.
DRIVER = np.dtype([("code", np.uintp), ("parameters", np.uintp)])
