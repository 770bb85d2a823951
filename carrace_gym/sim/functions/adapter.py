"""Calling a compiled driver that has a frame skip, or added entries of its own."""

import functools
from typing import Any

import numpy as np

from carrace_gym.jit.compile import callback, routine
from carrace_gym.jit.intrinsics import Floats, call_at, record_as, stack_record
from carrace_gym.sim.car.actions import DRIVE, STEER
from carrace_gym.sim.observation.circuit import MOST_RANGEFINDERS
from carrace_gym.sim.observation.layouts import MOST_ADDED, longest_layout
from carrace_gym.sim.state.blocks import DRIVER, LANES, MEMORY, Block, Buffers

_LONGEST = longest_layout(MOST_RANGEFINDERS, MOST_ADDED)
_driver_at = record_as(DRIVER)
_new_buffers = stack_record(_LONGEST.buffers)


@routine
def _copy_own_state(source: Buffers, target: Buffers, start: int, stop: int) -> None:
    target.wrong_action = source.wrong_action
    for lane in range(start, stop):
        target.action[lane], target.stream[lane] = source.action[lane], source.stream[lane]
        for stick in (DRIVE, STEER):
            target.sticks[stick, lane] = source.sticks[stick, lane]
        for slot in range(MEMORY):
            target.memory[lane, slot] = source.memory[lane, slot]


@routine
def _drive(block: Block, index: int, start: int, stop: int, driver: Any) -> None:
    buffers = block.buffers[index]
    if not driver.observe:
        call_at(driver.code, (buffers, start, stop, driver.parameters))
        return
    own = _new_buffers()
    _copy_own_state(buffers, own, start, stop)
    for entry in range(driver.first_added):
        for lane in range(start, stop):
            own.observation[entry, lane] = buffers.observation[entry, lane]
    added = own.observation[driver.first_added].ctypes.data
    call_at(driver.observe, (block, index, start, stop, driver.settings, added, 1, LANES))
    call_at(driver.code, (own, start, stop, driver.parameters))
    _copy_own_state(own, buffers, start, stop)


def _adapt(
    block: Block, index: int, start: int, stop: int, row: Floats, out: Floats, step: int, gap: int
) -> None:
    driver = _driver_at(row)
    buffers = block.buffers[index]
    first = start
    one: Any = np.uintp(1)  # lanes are unsigned
    for lane in range(start, stop + one):
        if lane == stop or block.steps[lane] % driver.frame_skip:
            if first < lane:
                _drive(block, index, first, lane, driver)
            first = lane + one
    for lane in range(start, stop):  # a move changes the action, and leaves the sticks as they are
        if block.steps[lane] % driver.frame_skip == 0:
            buffers.held[lane] = buffers.action[lane]
        buffers.action[lane] = buffers.held[lane]


@functools.cache
def adapter_for(block_type: np.dtype[np.void]) -> Any:
    return callback(_adapt, block_type, cached=True)
