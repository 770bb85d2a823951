"""A person's limits at the keyboard: slow to react, and unable to flicker a key."""

from typing import Any

from carrace_gym.sim.actions import COAST, STRAIGHT, action_of
from carrace_gym.sim.jit import inline, routine
from carrace_gym.sim.state import HANDS

LONGEST_HOLD = 100  # steps

# `hands` begins as zeros, so it keeps each control as its difference from letting go.
_CLOCK, _PEDALS, _PEDALS_WAIT, _WHEEL, _WHEEL_WAIT, _QUEUE = range(6)
_QUEUE_LENGTH = HANDS - _QUEUE
_NO_KEYS = 3 * COAST + STRAIGHT


@inline
def _held(hands: Any, control: int, wait: int, wanted: int, hold: int) -> int:
    if hands[wait] > 0:
        hands[wait] -= 1
    elif wanted != hands[control]:
        hands[control], hands[wait] = wanted, hold - 1
    return int(hands[control])


@routine
def limited(hands: Any, action: int, delay: int, pedal_hold: int, wheel_hold: int) -> int:
    """The action that reaches the car now. Until the first arrives, no key is down.

    An action arrives `delay` steps after it is chosen. Once the pedals or the wheel change, they
    stay so for their hold, and changes that arrive meanwhile are lost.
    """
    clock = int(hands[_CLOCK])
    hands[_QUEUE + (clock + delay) % _QUEUE_LENGTH] = action - _NO_KEYS
    drive, steer = divmod(int(hands[_QUEUE + clock]) + _NO_KEYS, 3)
    drive = COAST + _held(hands, _PEDALS, _PEDALS_WAIT, drive - COAST, pedal_hold)
    steer = STRAIGHT + _held(hands, _WHEEL, _WHEEL_WAIT, steer - STRAIGHT, wheel_hold)
    hands[_CLOCK] = (clock + 1) % _QUEUE_LENGTH
    return action_of(drive, steer)
