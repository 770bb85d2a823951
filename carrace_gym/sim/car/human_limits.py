"""A person's limits at the keyboard: slow to react, and unable to flicker a key."""

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, routine
from carrace_gym.sim.car.actions import COAST, STRAIGHT, action_of
from carrace_gym.sim.state.blocks import CONTROL_STATE

LONGEST_HOLD = 100  # steps

_CLOCK, _POSITION, _WAIT, _QUEUE = range(4)  # all begin as zeros
_QUEUE_LENGTH = CONTROL_STATE - _QUEUE


@routine
def limited_stick(state: NDArray[np.float32], wanted: float, delay: int, hold: int) -> float:
    """Where one control stands now, from -1 to 1. Until the first choice arrives, it is let go.

    A choice arrives `delay` steps after it is made. Once the control has moved, it stays so for
    `hold` steps, and choices that arrive meanwhile are lost.
    """
    clock = int(state[_CLOCK])
    state[_QUEUE + (clock + delay) % _QUEUE_LENGTH] = wanted
    if state[_WAIT] > 0:
        state[_WAIT] -= 1
    elif state[_QUEUE + clock] != state[_POSITION]:
        state[_POSITION], state[_WAIT] = state[_QUEUE + clock], hold - 1
    state[_CLOCK] = (clock + 1) % _QUEUE_LENGTH
    return float(state[_POSITION])


@inline
def limited(
    state: NDArray[np.float32], action: int, delay: int, pedal_hold: int, wheel_hold: int
) -> int:
    """The key that reaches the car now. `state` has room for both controls."""
    drive, steer = divmod(action, 3)
    pedals = limited_stick(state[:CONTROL_STATE], drive - COAST, delay, pedal_hold)
    wheel = limited_stick(state[CONTROL_STATE:], steer - STRAIGHT, delay, wheel_hold)
    return action_of(COAST + int(pedals), STRAIGHT + int(wheel))
