"""A person's limits at the keyboard: slow to react, and unable to flicker a key."""

from typing import Any

from carrace_gym.sim.actions import COAST, STRAIGHT, action_of
from carrace_gym.sim.jit import inline, routine
from carrace_gym.sim.state import HANDS

LONGEST_HOLD = 100  # steps

# `hands` begins as zeros, so it keeps each control as its difference from letting go.
_CLOCK, _PEDALS, _PEDALS_FREE_AT, _WHEEL, _WHEEL_FREE_AT, _QUEUE = range(6)
_QUEUE_LENGTH = HANDS - _QUEUE
_NO_KEYS = 3 * COAST + STRAIGHT


@inline
def _held(hands: Any, control: int, free_at: int, wanted: int, hold: int) -> int:
    if wanted != hands[control] and hands[_CLOCK] >= hands[free_at]:
        hands[control], hands[free_at] = wanted, hands[_CLOCK] + hold
    return int(hands[control])


@routine
def limited(hands: Any, action: int, delay: int, pedal_hold: int, wheel_hold: int) -> int:
    """The action that reaches the car now. Until the first arrives, no key is down.

    An action arrives `delay` steps after it is chosen. Once the pedals or the wheel change, they
    stay so for their hold, and changes that arrive meanwhile are lost.
    """
    clock = int(hands[_CLOCK])
    hands[_QUEUE + (clock + delay) % _QUEUE_LENGTH] = action - _NO_KEYS
    drive, steer = divmod(int(hands[_QUEUE + clock % _QUEUE_LENGTH]) + _NO_KEYS, 3)
    drive = COAST + _held(hands, _PEDALS, _PEDALS_FREE_AT, drive - COAST, pedal_hold)
    steer = STRAIGHT + _held(hands, _WHEEL, _WHEEL_FREE_AT, steer - STRAIGHT, wheel_hold)
    hands[_CLOCK] += 1
    return action_of(drive, steer)
