"""Compiling a function of `Readings` into a callback that the kernels call by its address.

So no function, ours or a user's, makes another variant of the kernels.
"""

import functools
import math
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from carrace_gym.jit.cache import digest
from carrace_gym.jit.compile import callback, inline, variant
from carrace_gym.jit.intrinsics import Floats, record_as
from carrace_gym.jit.views import exchange_view, settings_at, view_of
from carrace_gym.sim.car.actions import DRIVE, STEER
from carrace_gym.sim.engine.race import end_car
from carrace_gym.sim.engine.skipping import NEW_WAYPOINT, with_recent_flags
from carrace_gym.sim.functions.compiling import CompiledFunction
from carrace_gym.sim.functions.records import ENTRIES, REWARD, ROLES
from carrace_gym.sim.observation.layouts import ADDED_LIMIT, Layout
from carrace_gym.sim.observation.readings import INFO, STANDING, compiled_view, names_read_by
from carrace_gym.sim.state.blocks import LANES, Block


class Callback(NamedTuple):
    compiled: Any  # with its `address`
    kept: np.dtype[np.void]  # what it keeps for one car of a block
    kinds: tuple[type, ...]  # of the settings


def _info_reader(rules: ModuleType, names: set[str], role: str) -> Callable[..., tuple[Any, ...]]:
    """Make the function that gives `INFO`, or as much of its start as has these names.

    A reward or an ending sees the flags of one frame, and added entries those of a whole step.
    """
    shown = 0xFF if role == ENTRIES else 0

    def score(block: Block, index: int, lane: int) -> tuple[Any, ...]:
        return (block.cars[index].score[lane],)

    def whole(block: Block, index: int, lane: int) -> tuple[Any, ...]:
        controls, recent = block.buffers[index].controls, block.recent[index, lane] & shown
        is_new = rules.has_new_waypoint(block, lane) | (recent & NEW_WAYPOINT > 0)
        more = block.steps[lane], controls[DRIVE, lane], controls[STEER, lane], is_new
        return with_recent_flags(rules.standing(block, index, lane), recent) + more

    if names.isdisjoint(INFO[1:]):
        return inline(score)
    is_enough = names.isdisjoint(INFO[len(STANDING) :]) and not shown
    return rules.standing if is_enough else inline(whole)


@functools.cache
def callback_for(
    role: str,
    function: CompiledFunction | None,
    layout: Layout,
    rules: ModuleType,
    block_type: np.dtype[np.void],
) -> Callback:
    """With no function, it only keeps the whole view of this `layout`, for Python to read."""
    view = function.view if function else compiled_view(None, layout, has_info=True)
    kinds = function.kinds if function else ()
    kept_type = np.dtype(
        [
            ("settings", np.float64, (len(kinds),)),
            ("totals", np.float64, LANES),
            ("results", np.float64, LANES),
            ("is_out", np.int64, LANES),  # whether the car's race had ended before the last step
            ("values", np.float64, (len(view.rows), LANES)),
        ]
    )
    kept_at, settings_of = record_as(kept_type), settings_at(kinds)
    info = _info_reader(rules, names_read_by(function.frozen) if function else set(INFO), role)
    read, fault, pays = view_of(view, len(layout.entries)), ROLES.index(role) + 1, role == REWARD
    if function:
        call, numbers, count = function.call, function.numbers, function.form.count

    def keep(
        block: Block,
        index: int,
        start: int,
        stop: int,
        own: Floats,
        out: Floats,
        step: int,
        gap: int,
    ) -> None:
        kept, obs = kept_at(own), block.buffers[index].observation
        for lane in range(block.lanes):
            exchange_view(kept.values, lane, read(obs, lane, info(block, index, lane)))

    def judge(
        block: Block,
        index: int,
        start: int,
        stop: int,
        own: Floats,
        out: Floats,
        step: int,
        gap: int,
    ) -> None:
        """`step` is 0 if the cars have not moved, as at a start."""
        kept, settings, car = kept_at(own), settings_of(own), block.cars[index]
        obs, results = block.buffers[index].observation, kept.results
        for lane in range(block.lanes):
            after = read(obs, lane, info(block, index, lane))
            before = exchange_view(kept.values, lane, after)
            results[lane] = numbers(call(before, after, *settings))[0] if step else 0.0
        if not step or block.lanes_over or block.setup.learners > 1:
            for lane in range(block.lanes):
                results[lane] = 0.0 if kept.is_out[lane] else results[lane]
                kept.is_out[lane] = car.racing[lane] <= block.over[lane]
        faults = endings = 0
        for lane in range(block.lanes):
            faults |= int(not abs(results[lane]) < math.inf)
            if pays:
                car.reward[lane] = results[lane]
                kept.totals[lane] += results[lane]
            else:
                endings |= int(results[lane] != 0)
        for lane in range(block.lanes if endings else 0):
            if results[lane]:
                end_car(block, index, lane)
                kept.is_out[lane] = True
        if faults:
            block.fault = fault

    def add(
        block: Block,
        index: int,
        start: int,
        stop: int,
        own: Floats,
        out: Floats,
        step: int,
        gap: int,
    ) -> None:
        settings, obs = settings_of(own), block.buffers[index].observation
        is_in_range = True
        for lane in range(start, stop):
            entries = numbers(call(read(obs, lane, info(block, index, lane)), *settings))
            for entry in range(count):
                is_in_range &= abs(entries[entry]) <= ADDED_LIMIT
                out[np.intp(lane) * step + entry * gap] = entries[entry]
        if not is_in_range:
            block.fault = fault

    body = keep if function is None else add if role == ENTRIES else judge
    code = function and function.frozen.function
    name = digest(role, code and (code.__module__, code.__name__), layout.name, kinds)
    compiled = callback(variant(name, body), block_type, cached=not function or function.is_ours)
    return Callback(compiled, kept_type, kinds)
