"""The dense reward of the open field: points, and an advance on the next one.

The advance is a potential in the sense of Ng, Harada and Russell, "Policy Invariance Under Reward
Transformations": a step earns the change in it, so no loop earns anything. A race's last step takes
back what is outstanding, so the rewards of a whole race sum to its score.
"""

from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import stack_floats
from carrace_gym.jit.maths import length, single
from carrace_gym.sim.observation import Obs
from carrace_gym.sim.state import LANES, Block, Car

# In the observation's units.
_FAR = single(2.0)  # at this distance it costs half a point; a lost car never owes a whole one
_SLOW = single(0.3)  # at this speed, the direction of travel counts half
_MOVING = single(0.4)  # the most that rolling is worth, beside standing still


@inline
def _potential(obs: Any, lane: int) -> float:
    """Higher near the waypoint, on the move, and when heading there, forward or in reverse."""
    ahead, left = obs[Obs.SPEED, lane], obs[Obs.SPEED_LEFT, lane]
    closing = ahead * obs[Obs.WAYPOINT_COS, lane] + left * obs[Obs.WAYPOINT_SIN, lane]
    distance, speed = obs[Obs.WAYPOINT_DISTANCE, lane], length(ahead, left)
    rolling = abs(ahead) / (abs(ahead) + _SLOW)
    return float(closing / (speed + _SLOW) + _MOVING * rolling - distance / (_FAR + distance))


@routine
def pay_dense_reward(block: Block, car: Car, obs: Any) -> None:
    """Follows each sensing, before any noise is added to it."""
    # In a loop of its own, the float32 arithmetic fills whole vectors.
    potentials = stack_floats(LANES)
    for lane in range(block.lanes):
        potentials[lane] = _potential(obs, lane)
    last_step = block.setup.last_step
    for lane in range(block.lanes):
        potential, steps = np.float64(potentials[lane]), block.steps[lane]
        earlier = car.first_potential[lane]  # read in any case, so that the loop has no branch
        first = potential if steps == 0 else earlier
        advance = 0.0 if steps == last_step else potential - first
        car.shaping[lane] = advance - car.advance[lane]
        car.first_potential[lane], car.advance[lane] = first, advance
