"""Counting how the cars behave, for the measures that need more than the score."""

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.jit import routine
from carrace_gym.sim.state import OWN, Block
from carrace_gym.sim.waypoints import squared_gap

# A car idles when it is slower than this while further than that from both waypoints.
IDLE_SPEED = 0.5
IDLE_DISTANCE = 40.0

# How often the learner took each action (column) after each (row). The last row has the first.
TALLY_SHAPE = (ACTIONS + 1, ACTIONS)


@routine
def observe_conduct(block: Block, tallies: NDArray[np.int32]) -> None:
    """Follows each step. `tallies` has a TALLY_SHAPE for each lane."""
    own, actions = block.cars[OWN], block.cockpits[OWN].action
    for lane in range(block.lanes):
        before = own.last_action[lane] if block.steps[lane] > 1 else ACTIONS
        tallies[lane, before, actions[lane]] += 1
        own.last_action[lane] = actions[lane]
    for index in range(2):
        car = block.cars[index]
        for lane in range(block.lanes):
            speed = car.vx[lane] * car.cos[lane] + car.vy[lane] * car.sin[lane]
            x, y = block.next_x[lane] - car.x[lane], block.next_y[lane] - car.y[lane]
            away = min(squared_gap(block, car, lane), x * x + y * y) > IDLE_DISTANCE**2
            car.idle_steps[lane] += (abs(speed) < IDLE_SPEED) & away
