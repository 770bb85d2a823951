"""Counting how the learner's car behaves, for the measures that need more than the score."""

import math

import numpy as np

from carrace_gym.jit.compile import routine
from carrace_gym.jit.maths import length
from carrace_gym.sim.car.actions import ACTIONS
from carrace_gym.sim.state.blocks import OWN, Block, Records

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


@routine
def count_step(block: Block, behaviour: Records) -> None:
    """Follows each step. `behaviour` has an entry for each lane."""
    own, actions = block.cars[OWN], block.buffers[OWN].action
    for lane in range(block.lanes):
        record = behaviour[lane]
        if record.steps == block.steps[lane]:  # the race is over
            continue
        record.steps = block.steps[lane]
        before = own.last_action[lane] if block.steps[lane] > 1 else ACTIONS
        record.actions[before, actions[lane]] += 1
        own.last_action[lane] = actions[lane]
        record.top_speed = max(record.top_speed, length(own.vx[lane], own.vy[lane]))
        if block.duel[lane]:
            nearest = math.inf
            for index in range(1, len(block.cars)):
                other = block.cars[index]
                gap = length(own.x[lane] - other.x[lane], own.y[lane] - other.y[lane])
                nearest = min(nearest, gap) if other.entered[lane] else nearest
            record.gaps += nearest
            record.car_collisions += own.touching[lane] > 0
