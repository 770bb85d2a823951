"""Counting how the learner's car behaves, for the measures that need more than the score."""

import functools
import math
from types import ModuleType
from typing import Any

import numpy as np

from carrace_gym.jit.compile import Callback, callback, inline, variant
from carrace_gym.jit.intrinsics import Floats, record_as, skip_floats
from carrace_gym.jit.maths import length
from carrace_gym.sim.car.actions import ACTIONS
from carrace_gym.sim.car.collision import distance_to
from carrace_gym.sim.state.blocks import OWN, Block

# How often it took each action (column) after each (row). The last row has the first.
TALLY_SHAPE = (ACTIONS + 1, ACTIONS)
BEHAVIOUR = np.dtype(
    [
        ("actions", np.int32, TALLY_SHAPE),
        ("top_speed", np.float64),
        ("gaps", np.float64),  # the distance to the nearest other car, summed over the steps
        ("steps", np.int32),
        ("wall_collisions", np.int32),  # steps in contact
        ("car_collisions", np.int32),
        ("crawl_steps", np.int32, 2),  # of each car, in the open field
    ],
    align=True,
)


_behaviour_at = record_as(BEHAVIOUR)
_FLOATS = BEHAVIOUR.itemsize // 4  # its size


@inline
def _count_step(block: Block, lane: int, record: Any) -> None:
    own = block.cars[OWN]
    action = block.buffers[OWN].action[lane]
    record.steps = block.steps[lane]
    before = own.last_action[lane] if block.steps[lane] > 1 else ACTIONS
    record.actions[before, action] += 1
    own.last_action[lane] = action
    record.top_speed = max(record.top_speed, length(own.vx[lane], own.vy[lane]))
    if block.duel[lane]:
        nearest = math.inf
        for index in range(1, len(block.cars)):
            other = block.cars[index]
            if other.entered[lane]:
                nearest = min(nearest, distance_to(own, other, lane))
        record.gaps += nearest
    record.car_collisions += own.touching[lane] > 0


@functools.cache
def counter_for(rules: ModuleType, block_type: np.dtype[np.void]) -> Callback:
    """The hook that follows each frame and each start. It keeps a `BEHAVIOUR` for each lane."""

    def count(
        block: Block,
        index: int,
        start: int,
        stop: int,
        kept: Floats,
        out: Floats,
        step: int,
        gap: int,
    ) -> None:
        for lane in range(block.lanes):
            own = skip_floats(kept, lane * _FLOATS)
            if block.beginning >> lane & 1:
                for part in range(_FLOATS):
                    own[part] = 0
            elif _behaviour_at(own).steps != block.steps[lane]:  # or else it has not moved
                _count_step(block, lane, _behaviour_at(own))
                rules.count_behaviour(block, lane, _behaviour_at(own))

    return callback(variant(rules.__name__.replace(".", "_"), count), block_type, cached=True)
