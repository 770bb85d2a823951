"""How races lie in memory.

Races come in blocks of `LANES`, a race to a lane. A block is one record with each field at a
constant offset, which lets LLVM turn a loop over lanes into vector instructions.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

LANES = 32
NOISE_VECTOR, NOISE_FIELDS = 8, 10  # four means and deviations, and then two switches
LONGEST_DELAY = 20  # steps
CONTROL_STATE = LONGEST_DELAY + 4  # the numbers that `human_limits` keeps for one control
MOST_CARS, MOST_OBSTACLES = 8, 32
MEMORY = 80  # the numbers that a compiled driver can keep from step to step

# A block's first car is the learner's, whichever seat (starting place) it has.
OWN, OPPONENT = 0, 1
# A car's `driver` when the action is put there from Python, or there is no car.
OUTSIDE = -1

# numba's records have no static types; these names say which dtype below is meant.
Car: TypeAlias = Any
Buffers: TypeAlias = Any
Block: TypeAlias = Any
Records: TypeAlias = np.ndarray[Any, np.dtype[np.void]]
Blocks: TypeAlias = Records
DriverTable: TypeAlias = Records  # of `DRIVER`
Geometry: TypeAlias = NDArray[Any]  # the open field's stored waypoints, or the circuits' gates


def lane_fields(dtype: type, *names: str) -> list[tuple[str, type, int]]:
    return [(name, dtype, LANES) for name in names]


# All fields are 8 bytes wide: with mixed widths, LLVM checks at run time whether they overlap.
CAR_FIELDS = [
    *lane_fields(np.float64, "x", "y", "vx", "vy", "heading", "spin"),
    *lane_fields(np.float64, "cos", "sin"),  # of the heading
    *lane_fields(np.float64, "entry_speed"),  # signed, as the last move began
    *lane_fields(np.float64, "force_x", "force_y"),  # of engine and drag, within a move
    *lane_fields(np.float64, "scored"),  # in the open field, 1 if it did in the last step
    *lane_fields(np.float64, "reward"),  # for the last step
    *lane_fields(np.int64, "last_action"),  # kept only while behaviour is counted
    *lane_fields(np.int64, "entered", "racing"),  # 1 if its seat is taken; and until it crashes out
    # A bit a car, for the last step and the one before.
    *lane_fields(np.int64, "touching", "touched"),
]
PHYSICS = np.dtype(
    lane_fields(np.float64, "mass", "drag", "engine", "brakes", "grip", "turning_radius"),
    align=True,
)


@functools.cache
def buffers_type(entries: int) -> np.dtype[np.void]:
    """All that a driver may read and write.

    The observation comes last, so a driver that was compiled for one also reads any longer one.
    """
    return np.dtype(
        [
            *lane_fields(np.int32, "action"),  # a key, or `actions.BY_STICKS`
            ("sticks", np.float32, (2, LANES)),
            # The sticks that reached the car in its last move.
            ("controls", np.float32, (2, LANES)),
            *lane_fields(np.int32, "held"),  # the last `action` chosen, under a frame skip
            *lane_fields(np.int32, "driver"),  # a row of the driver table, or OUTSIDE
            *lane_fields(np.uint64, "stream"),
            ("memory", np.float32, (LANES, MEMORY)),  # zero at the start of a race
            ("wrong_action", np.int64),  # one that an added family chose, or else 0
            ("padding", np.uint8, 8),
            ("observation", np.float32, (entries, LANES)),
        ],
        align=True,
    )


NOISE = np.dtype(
    [
        ("fields", np.float32, (NOISE_FIELDS, LANES)),
        *lane_fields(np.uint64, "stream", "last_stream"),  # as it was before the last draws
    ],
    align=True,
)


# A callback's address, or 0; and that of what it keeps for the block's first car, with its size.
HOOK = np.dtype([(name, np.uintp) for name in ("code", "kept", "size", "calls_python")])
PAYING, ENDING, ADDING, COUNTING = range(4)  # a block's hooks; the last counts the behaviour
# The address of each extra that has been compiled for the batch, or else 0.
_EXTRAS = (
    *("sticks", "physics", "noise", "endings", "flags", "collisions", "others"),
    *("draw_obstacles", "hit_obstacles", "scatter"),
)
EXTRAS = np.dtype([(name, np.uintp) for name in _EXTRAS])
_MOST_SENSORS = 6


def block_type(
    cars: int,
    obstacles: int,
    limits: bool,
    car: Any,
    buffers: Any,
    ground_fields: Sequence[Any],
    setup: Any,
) -> np.dtype[np.void]:
    """`setup` has what is the same for every race of a batch. Human `limits` need room.

    All that a race holds of its own is in the fields that have an axis of `LANES`.
    """
    fields = [
        ("cars", car, cars),
        ("obstacles", car, (obstacles,)),  # each is `racing` in the lanes that have it
        ("shown", car, (int(cars + obstacles > 2),)),  # a copy of what the OTHER entries are of
        ("buffers", buffers, cars),
        ("noise", NOISE, cars),
        ("physics", PHYSICS),
        ("control_state", np.float32, (cars, LANES, 2, CONTROL_STATE * limits)),
        *ground_fields,
        *lane_fields(np.uint64, "seed"),
        *lane_fields(np.int64, "steps"),
        *lane_fields(np.int32, "circuit"),  # which of the pool and the visitors
        *lane_fields(np.int32, "starts"),  # how many races the lane has begun
        *lane_fields(np.int8, "seat"),
        *lane_fields(np.uint8, "placed"),  # a bit for each car that a reset has put off the grid
        *lane_fields(np.uint8, "duel"),  # 1 if any other seat is taken
        *lane_fields(np.uint8, "over"),  # 1 once the flag, a crash or an ending has ended the race
        *((name, np.uint8, (cars, LANES)) for name in ("skip", "recent")),  # see `engine.skipping`
        ("setup", setup),
        ("extras", EXTRAS),
        ("sensors", np.uintp, _MOST_SENSORS),  # the addresses of those that options have added
        ("hooks", HOOK, 4),
        ("first_race", np.int64),
        ("lanes", np.int64),  # how many are in use
        ("fault", np.int64),  # which hook, counted from 1, has failed; or DRIVER_FAULT
        ("lanes_over", np.int64),
        # Sets of lanes, with a bit for each.
        ("beginning", np.int64),  # those that have drawn a new race, until it is observed
        ("out", np.int64, (cars,)),  # where each car was out when it was last observed
        ("reported", np.int64, (cars,)),  # where its episode has ended in this step
        ("any_duel", np.bool_),
        ("interrupted", np.bool_),  # set by another thread, it ends the kernel `run`
    ]
    # A multiple of 16 bytes keeps vector loads aligned from block to block.
    padding = -np.dtype(fields).itemsize % 16
    return np.dtype([*fields, ("padding", np.uint8, padding)], align=True)


@functools.cache
def lane_rows(dtype: np.dtype[np.void]) -> NDArray[np.int64]:
    """Where a block has an item for each lane: a row of (offset, an item's size) for each."""
    return np.array(list(_lane_rows(dtype, 0)))


def _lane_rows(dtype: np.dtype[Any], offset: int) -> Iterator[tuple[int, int]]:
    if LANES in dtype.shape:
        within = dtype.shape[len(dtype.shape) - dtype.shape[::-1].index(LANES) :]
        size = dtype.base.itemsize * math.prod(within)
        for first in range(offset, offset + dtype.itemsize, max(LANES * size, 1)):
            yield first, size
    elif dtype.base.fields:
        for first in range(offset, offset + dtype.itemsize, dtype.base.itemsize):
            for field, place, *_ in dtype.base.fields.values():
                yield from _lane_rows(field, first + place)


@functools.cache
def spread_of_one(dtype: np.dtype[np.void], lanes: int) -> NDArray[np.int64]:
    """For each byte of so many saved lanes, its place among those of a single one."""
    sizes = lane_rows(dtype)[:, 1]
    items = np.split(np.arange(sizes.sum()), np.cumsum(sizes)[:-1])
    return np.concatenate([np.tile(item, lanes) for item in items])


class Starts(NamedTuple):
    """What each next race draws from. Nothing changes these arrays, so snapshots share them."""

    pools: NDArray[np.int64]  # of opponents: its size, and then its members' rows of the drivers
    pool_of: NDArray[np.int32]  # by race
    noise: NDArray[np.float32]  # by car and race, up to the last car that has had any
    grids: NDArray[np.float64]  # see `Ground.grids`


# A compiled driver: the addresses of its code and of its float32 parameters. One with a frame skip
# or with added entries is called through an adapter, for which the other fields are.
DRIVER = np.dtype(
    [
        *((name, np.uintp) for name in ("code", "parameters", "adapter", "observe", "settings")),
        *((name, np.int64) for name in ("first_added", "frame_skip")),
    ]
)
