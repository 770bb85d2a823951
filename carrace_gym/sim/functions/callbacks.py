"""Compiling a function of `Readings` into a callback that the kernels call by its address.

So no function, ours or a user's, makes another variant of the kernels.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from carrace_gym.jit.cache import digest
from carrace_gym.jit.compile import callback, inline, variant
from carrace_gym.jit.functions import compilable, short_errors
from carrace_gym.jit.intrinsics import Floats, record_as
from carrace_gym.jit.maths import clamp
from carrace_gym.jit.views import exchange_view, numbers_as, settings_at, view_of
from carrace_gym.sim.car.actions import DRIVE, STEER
from carrace_gym.sim.engine.race import end_car
from carrace_gym.sim.observation.layouts import ADDED_LIMIT, Layout
from carrace_gym.sim.observation.readings import INFO, STANDING, compiled_view, names_read_by
from carrace_gym.sim.state.blocks import LANES, Block

REWARD, ENDING, ENTRIES = ROLES = ("reward", "end_when", "observe")


class Callback(NamedTuple):
    compiled: Any  # with its `address`
    kept: np.dtype[np.void]  # what it keeps for one car of a block
    kinds: tuple[type, ...]  # of the settings


def is_ours(function: Any) -> bool:
    """Only our own code may be cached on disk: nothing tells which files a user's code reads."""
    return function is None or str(function.__module__).startswith("carrace_gym.")


def with_kinds_of_settings(
    function: Any, values: Sequence[Any], make: Callable[[tuple[type, ...]], Any]
) -> Any:
    """Numbers are floats, so that 1 can become 0.5 later, unless the function needs whole ones."""
    floats = tuple(bool if isinstance(each, bool | np.bool_) else float for each in values)
    whole = tuple(int if type(each) is int else k for each, k in zip(values, floats, strict=True))
    if whole != floats:
        with contextlib.suppress(ValueError), short_errors(function):
            return make(floats)
    with short_errors(function):
        return make(whole)


def _info_reader(rules: ModuleType, names: set[str]) -> Callable[..., tuple[Any, ...]]:
    """Make the function that gives `INFO`, or as much of its start as has these names."""

    def score(block: Block, index: int, lane: int) -> tuple[Any, ...]:
        return (block.cars[index].score[lane],)

    def whole(block: Block, index: int, lane: int) -> tuple[Any, ...]:
        controls = block.buffers[index].controls
        drive, steer = controls[DRIVE, lane], controls[STEER, lane]
        more = block.steps[lane], drive, steer, rules.has_new_waypoint(block, lane)
        return rules.standing(block, index, lane) + more  # type: ignore[no-any-return]

    if names.isdisjoint(INFO[1:]):
        return inline(score)
    return rules.standing if names.isdisjoint(INFO[len(STANDING) :]) else inline(whole)


@functools.cache
def callback_for(
    role: str,
    function: Any,
    constants: object,
    layout: Layout,
    rules: ModuleType,
    block_type: np.dtype[np.void],
    kinds: tuple[type, ...],
) -> Callback:
    """With no function, it only keeps the whole view, for Python to read.

    `layout` is the learner's. Other outside `constants` need another compilation.
    """
    view = compiled_view(function, layout.base, has_info=True)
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
    info = _info_reader(rules, names_read_by(function) if function else set(INFO))
    read, call = view_of(view, len(layout.base.entries)), function and compilable(function)
    count, fault = layout.added if role == ENTRIES else 1, ROLES.index(role) + 1
    pays = role == REWARD
    wanted = f"a tuple of {count} numbers" if count > 1 else "one number"
    numbers = numbers_as(np.float64, count, f"It must always return {wanted}")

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
        obs, results, earlier_fault = block.buffers[index].observation, kept.results, block.fault
        block.fault = fault  # it stays, if the function raises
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
        block.fault = fault if faults else earlier_fault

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
        earlier_fault, is_finite = block.fault, True
        block.fault = fault
        for lane in range(start, stop):
            entries = numbers(call(read(obs, lane, info(block, index, lane)), *settings))
            for entry in range(count):
                is_finite &= abs(entries[entry]) < math.inf
                out[np.intp(lane) * step + entry * gap] = clamp(entries[entry], ADDED_LIMIT)
        block.fault = earlier_fault if is_finite else fault

    body = keep if function is None else add if role == ENTRIES else judge
    name = digest(role, function and (function.__module__, function.__name__), layout.name, kinds)
    compiled = callback(variant(name, body), block_type, cached=is_ours(function))
    return Callback(compiled, kept_type, kinds)
