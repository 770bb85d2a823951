"""What a car observes of several others, on any ground.

A ground fills a table of `gaps`, with a row for each car: the less, the more that car matters to
the one that looks. It is infinite for any that it is not to see.
"""

import math
from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import stack_record
from carrace_gym.sim.observation.optional import NEAREST_CARS
from carrace_gym.sim.observation.sensors import own_frame, place_entry, speed_entry
from carrace_gym.sim.state.blocks import LANES, MOST_CARS, Block, Car

new_ranking = stack_record(
    np.dtype(
        [
            ("gaps", np.float64, (MOST_CARS, LANES)),
            ("least", np.float64, LANES),
            ("first", np.int64, LANES),  # the car that has the least
        ],
        align=True,
    )
)
_ENTRIES_A_CAR = len(NEAREST_CARS.entries)


@inline
def _find_first(block: Block, own: int, ranking: Any) -> None:
    """A tie goes to the next seat round, so it does not matter which car is the learner's."""
    for lane in range(block.lanes):
        ranking.least[lane], ranking.first[lane] = math.inf, 0
    for further in range(1, len(block.cars)):
        index = (own + further) % len(block.cars)
        for lane in range(block.lanes):
            gap, least, first = ranking.gaps[index, lane], ranking.least[lane], ranking.first[lane]
            ranking.least[lane], ranking.first[lane] = (
                (gap, index) if gap < least else (least, first)
            )


@routine
def show_first(block: Block, own: int, ranking: Any) -> Car:
    """A copy, in each lane, of the car with the least gap. It is not `racing` if there is none."""
    _find_first(block, own, ranking)
    shown = block.shown[0]
    for lane in range(block.lanes):
        car = block.cars[np.uintp(ranking.first[lane])]
        shown.x[lane], shown.y[lane] = car.x[lane], car.y[lane]
        shown.vx[lane], shown.vy[lane] = car.vx[lane], car.vy[lane]
        shown.cos[lane], shown.sin[lane] = car.cos[lane], car.sin[lane]
        shown.scored[lane], shown.racing[lane] = car.scored[lane], ranking.least[lane] < math.inf
    return shown


@routine
def sense_nearest(block: Block, own: int, ranking: Any) -> None:
    """The entries of `nearest_cars`, in order of their gaps. It uses the ranking up.

    Where no race of the block has another car, the ranking is not read.
    """
    car, obs = block.cars[own], block.buffers[own].observation
    for rank in range(block.setup.nearest_cars):
        at = block.setup.first_nearest_cars + rank * _ENTRIES_A_CAR
        if rank >= (len(block.cars) - 1 if block.any_duel else 0):  # there is no such car
            for entry in range(at, at + _ENTRIES_A_CAR):
                for lane in range(LANES):
                    obs[entry, lane] = 0
            continue
        _find_first(block, own, ranking)
        for lane in range(block.lanes):
            other, seen = block.cars[ranking.first[lane]], ranking.least[lane] < math.inf
            ranking.gaps[ranking.first[lane], lane] = math.inf
            x, y = other.x[lane] - car.x[lane], other.y[lane] - car.y[lane]
            ahead, left = own_frame(car, lane, x, y)
            speed_ahead, speed_left = own_frame(car, lane, other.vx[lane], other.vy[lane])
            obs[at, lane] = seen
            obs[at + 1, lane] = place_entry(ahead) if seen else 0
            obs[at + 2, lane] = place_entry(left) if seen else 0
            obs[at + 3, lane] = speed_entry(speed_ahead) if seen else 0
            obs[at + 4, lane] = speed_entry(speed_left) if seen else 0
