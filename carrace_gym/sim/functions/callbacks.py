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
from carrace_gym.jit.intrinsics import Floats, call_python, record_as, trailing_zeros
from carrace_gym.jit.views import exchange_view, settings_at, view_of
from carrace_gym.sim.car.actions import DRIVE, STEER
from carrace_gym.sim.engine.race import all_lanes, end_car
from carrace_gym.sim.engine.skipping import NEW_WAYPOINT, with_recent_flags
from carrace_gym.sim.functions.compiling import CompiledFunction
from carrace_gym.sim.functions.records import ENTRIES, REWARD, ROLES
from carrace_gym.sim.functions.trials import Form
from carrace_gym.sim.observation.layouts import ADDED_LIMIT
from carrace_gym.sim.observation.readings import compiled_view
from carrace_gym.sim.state.blocks import LANES, Block


class Callback(NamedTuple):
    compiled: Any  # with its `address`
    kept: np.dtype[np.void]  # what it keeps for one car of a block
    kinds: tuple[type, ...]  # of the settings


@functools.cache
def _info_reader(rules: ModuleType, shown: int) -> Callable[..., tuple[Any, ...]]:
    """Make the function that gives a ground's `info_of`, with the `shown` flags of a whole step.

    LLVM leaves out whatever a view does not take of it.
    """

    @inline
    def info(block: Block, index: int, lane: int) -> Any:
        controls = block.buffers[index].controls
        recent = block.recent[index, lane] & shown
        is_new = rules.has_new_waypoint(block, lane) | (recent & NEW_WAYPOINT > 0)
        more = block.steps[lane], controls[DRIVE, lane], controls[STEER, lane], is_new
        standing = with_recent_flags(rules.standing(block, index, lane), recent)
        return standing + more + rules.pose(block, index, lane)

    return info


@functools.cache
def callback_for(
    role: str,
    function: CompiledFunction | None,
    form: Form,
    rules: ModuleType,
    block_type: np.dtype[np.void],
) -> Callback:
    """With no function, it keeps the whole view, and calls `PlainCalls`.

    Each callback is for one car in the lanes from `start` to `stop`. Added entries go to `out`,
    where lanes are `step` apart and entries `gap`. For a reward or an ending, `step` is instead the
    set of lanes in which the car has moved.
    """
    layout = form.layout
    count = form.count
    terms = len(form.terms)
    view = function.view if function else compiled_view(None, layout, has_info=True)
    kinds = function.kinds if function else ()
    in_python = function is None
    width = len(view.rows)
    kept_type = np.dtype(
        [
            ("settings", np.float64, (len(kinds),)),
            ("python", np.uintp),  # the id of what is to be called
            ("totals", np.float64, LANES),
            ("terms", np.float64, (terms, LANES)),  # their sums, since they were last taken
            ("results", np.float64, (count if in_python or terms else 1, LANES)),
            # For Python each lane has a row, which ends with its `starts`.
            ("values", np.float64, (LANES, width + 1) if in_python else (width, LANES)),
        ]
    )
    kept_at, settings_of = record_as(kept_type), settings_at(kinds)
    # A reward or an ending sees the flags of one frame, and added entries those of a whole step.
    info = _info_reader(rules, shown=0xFF if role == ENTRIES else 0)
    read = view_of(view, len(layout.entries))
    fault = ROLES.index(role) + 1
    pays = role == REWARD
    if function:
        call, numbers = function.call, function.numbers

    def ask_python(
        block: Block, index: int, start: int, stop: int, own: Floats, moved: int
    ) -> None:
        kept = kept_at(own)
        obs = block.buffers[index].observation
        for lane in range(start, stop):
            exchange_view(kept.values.T, lane, read(obs, lane, info(block, index, lane)))
            kept.values[lane, width] = block.starts[lane]
        call_python(kept.python, (index, block.first_race, np.intp(start), np.intp(stop), moved))

    def compare(block: Block, index: int, start: int, stop: int, own: Floats, moved: int) -> None:
        kept = kept_at(own)
        settings = settings_of(own)
        obs = block.buffers[index].observation
        for lane in range(block.lanes):
            after = read(obs, lane, info(block, index, lane))
            before = exchange_view(kept.values, lane, after)
            if moved:
                results = numbers(call(before, after, *settings))
                for term in range(count):
                    kept.results[term, lane] = results[term]

    fill_results = inline(ask_python if in_python else compare)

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
        fill_results(block, index, start, stop, own, step)
        kept = kept_at(own)
        car = block.cars[index]
        idle = all_lanes(block) & ~step
        while idle:
            for term in range(count):
                kept.results[term, trailing_zeros(idle)] = 0.0
            idle &= idle - 1
        faults = endings = 0
        for lane in range(block.lanes):
            result = kept.results[0, lane]
            for term in range(1, count):
                result += kept.results[term, lane]
            faults |= int(not abs(result) < math.inf)
            if pays:
                car.reward[lane] = result
                kept.totals[lane] += result
                for term in range(terms):
                    kept.terms[term, lane] += kept.results[term, lane]
            else:
                endings |= int(result != 0) << lane
        while endings:
            end_car(block, index, trailing_zeros(endings))
            endings &= endings - 1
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
        settings = settings_of(own)
        obs = block.buffers[index].observation
        is_in_range = True
        for lane in range(start, stop):
            entries = numbers(call(read(obs, lane, info(block, index, lane)), *settings))
            for entry in range(count):
                is_in_range &= abs(entries[entry]) <= ADDED_LIMIT
                out[np.intp(lane) * step + entry * gap] = entries[entry]
        if not is_in_range:
            block.fault = fault

    def add_in_python(
        block: Block,
        index: int,
        start: int,
        stop: int,
        own: Floats,
        out: Floats,
        step: int,
        gap: int,
    ) -> None:
        """With no `gap`, the function only sees the frame."""
        fill_results(block, index, start, stop, own, 0)
        entries = kept_at(own).results
        for lane in range(start, stop):
            for entry in range(count):
                if not abs(entries[entry, lane]) <= ADDED_LIMIT:
                    block.fault = fault
                if gap:
                    out[np.intp(lane) * step + entry * gap] = entries[entry, lane]

    body = judge if role != ENTRIES else add_in_python if in_python else add
    code = function and function.frozen.function
    name = digest(role, code and (code.__module__, code.__name__), layout.name, kinds, count, terms)
    compiled = callback(variant(name, body), block_type, cached=not function or function.is_ours)
    return Callback(compiled, kept_type, kinds)
