"""A person's limits at the keyboard: slow to react, and unable to flicker a key."""

from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.sim.actions import COAST, STRAIGHT, action_of
from carrace_gym.sim.state import KEY_STATE

LONGEST_HOLD = 100  # steps

# `key_state` begins as zeros, so it keeps each control as its difference from letting go.
_CLOCK, _PEDALS, _PEDALS_WAIT, _WHEEL, _WHEEL_WAIT, _QUEUE = range(6)
_QUEUE_LENGTH = KEY_STATE - _QUEUE
_NO_KEYS = 3 * COAST + STRAIGHT


@inline
def _held(key_state: Any, control: int, wait: int, wanted: int, hold: int) -> int:
    if key_state[wait] > 0:
        key_state[wait] -= 1
    elif wanted != key_state[control]:
        key_state[control], key_state[wait] = wanted, hold - 1
    return int(key_state[control])


@routine
def limited(key_state: Any, action: int, delay: int, pedal_hold: int, wheel_hold: int) -> int:
    """The action that reaches the car now. Until the first arrives, no key is down.

    An action arrives `delay` steps after it is chosen. Once the pedals or the wheel change, they
    stay so for their hold, and changes that arrive meanwhile are lost.
    """
    clock = int(key_state[_CLOCK])
    key_state[_QUEUE + (clock + delay) % _QUEUE_LENGTH] = action - _NO_KEYS
    drive, steer = divmod(int(key_state[_QUEUE + clock]) + _NO_KEYS, 3)
    drive = COAST + _held(key_state, _PEDALS, _PEDALS_WAIT, drive - COAST, pedal_hold)
    steer = STRAIGHT + _held(key_state, _WHEEL, _WHEEL_WAIT, steer - STRAIGHT, wheel_hold)
    key_state[_CLOCK] = (clock + 1) % _QUEUE_LENGTH
    return action_of(drive, steer)
