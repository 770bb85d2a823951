"""What a car observes of several others, on any ground.

A ground fills a table of `gaps`, with a row for each car and then for each obstacle: the less, the
more it matters to the one that looks. It is infinite for any that it is not to see.
"""

import math
from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import stack_record
from carrace_gym.sim.car.collision import way_to
from carrace_gym.sim.observation.optional import NEAREST_CARS
from carrace_gym.sim.observation.sensors import own_frame, place_entry, speed_entry
from carrace_gym.sim.state.blocks import LANES, MOST_CARS, MOST_OBSTACLES, Block, Car

new_ranking = stack_record(
    np.dtype(
        [
            ("gaps", np.float64, (MOST_CARS + MOST_OBSTACLES, LANES)),
            ("least", np.float64, LANES),
            ("first", np.int64, LANES),  # the car that has the least
        ],
        align=True,
    )
)
_ENTRIES_A_CAR = len(NEAREST_CARS.entries)


@inline
def bodies_in(block: Block) -> int:
    """How many cars and obstacles it has. With no room for obstacles, that is a constant."""
    return len(block.cars) + (block.setup.obstacles if len(block.obstacles) else 0)


@inline
def body_at(block: Block, index: int) -> Car:
    if len(block.obstacles) and index >= len(block.cars):
        return block.obstacles[np.uintp(index - len(block.cars))]
    return block.cars[np.uintp(index)]


@inline
def _find_first(block: Block, own: int, ranking: Any) -> None:
    """A tie goes to the next seat round, so it does not matter which car is the learner's."""
    for lane in range(block.lanes):
        ranking.least[lane], ranking.first[lane] = math.inf, 0
    for further in range(1, bodies_in(block)):
        index = (own + further) % len(block.cars) if further < len(block.cars) else further
        for lane in range(block.lanes):
            gap = ranking.gaps[index, lane]
            least = ranking.least[lane]
            first = ranking.first[lane]
            ranking.least[lane], ranking.first[lane] = (
                (gap, index) if gap < least else (least, first)
            )


@routine
def show_first(block: Block, own: int, ranking: Any) -> Car:
    """A copy, in each lane, of the car with the least gap. It is not `racing` if there is none."""
    _find_first(block, own, ranking)
    shown = block.shown[0]
    for lane in range(block.lanes):
        car = body_at(block, ranking.first[lane])
        shown.x[lane], shown.y[lane] = car.x[lane], car.y[lane]
        shown.vx[lane], shown.vy[lane] = car.vx[lane], car.vy[lane]
        shown.cos[lane], shown.sin[lane] = car.cos[lane], car.sin[lane]
        shown.scored[lane], shown.racing[lane] = car.scored[lane], ranking.least[lane] < math.inf
    return shown


@routine
def sense_nearest(block: Block, own: int, ranking: Any) -> None:
    """The entries of `nearest_cars`, in order of their gaps. It uses the ranking up.

    Where no race of the block has another car or an obstacle, the ranking is not read.
    """
    car = block.cars[own]
    obs = block.buffers[own].observation
    others = bodies_in(block) - (1 if block.any_duel else len(block.cars))
    for rank in range(block.setup.nearest_cars):
        at = block.setup.first_nearest_cars + rank * _ENTRIES_A_CAR
        if rank >= others:
            for entry in range(at, at + _ENTRIES_A_CAR):
                for lane in range(LANES):
                    obs[entry, lane] = 0
            continue
        _find_first(block, own, ranking)
        for lane in range(block.lanes):
            other = body_at(block, ranking.first[lane])
            seen = ranking.least[lane] < math.inf
            ranking.gaps[ranking.first[lane], lane] = math.inf
            x, y = way_to(car, other, lane)
            ahead, left = own_frame(car, lane, x, y)
            speed_ahead, speed_left = own_frame(car, lane, other.vx[lane], other.vy[lane])
            obs[at, lane] = seen
            obs[at + 1, lane] = place_entry(ahead) if seen else 0
            obs[at + 2, lane] = place_entry(left) if seen else 0
            obs[at + 3, lane] = speed_entry(speed_ahead) if seen else 0
            obs[at + 4, lane] = speed_entry(speed_left) if seen else 0
