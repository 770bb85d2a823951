"""The parts of a race's start and step that are the same on any ground, for one block.

The parts of the rules that only some races need are extras. Each is compiled when it is first
needed, and called by its address. So nobody waits for one that they do not use, and no option makes
another variant of the kernels.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import call_at, raise_python_error, record_as
from carrace_gym.jit.maths import clamp, single
from carrace_gym.sim.car.actions import BY_STICKS, COAST, DRIVE, STEER, STRAIGHT, nearest_key
from carrace_gym.sim.car.human_limits import limited_stick
from carrace_gym.sim.car.motion import move
from carrace_gym.sim.car.physics import USUAL_PHYSICS
from carrace_gym.sim.state.blocks import (
    ENDING,
    LANES,
    MEMORY,
    NOISE_FIELDS,
    OUTSIDE,
    PAYING,
    Block,
    Car,
    DriverTable,
    Geometry,
    Starts,
)
from carrace_gym.sim.state.streams import Topic, numbered, open_seats_stream, open_stream

Extra: TypeAlias = Callable[[Block, Any, int], None]  # the number is that of a car, or of a lane

DRIVER_FAULT = 4  # as a block's `fault`, after those of its hooks
_nearest_key, _numbered = inline(nearest_key), inline(numbered)
_USUAL = tuple(USUAL_PHYSICS.values())
_physics_table = record_as(np.dtype([("values", np.float64, (len(_USUAL), LANES))], align=True))


@inline
def run_extra(code: int, block: Block, geometry: Geometry, index: int) -> None:
    """`code` is an address from `block.extras` or `block.sensors`, or 0."""
    if code:
        call_at(code, (block, geometry, index))


@inline
def cars_in(block: Block) -> int:
    return len(block.cars) if block.any_duel else 1


@inline
def seat_of(block: Block, index: int, lane: int) -> int:
    return int((index + block.seat[lane]) % len(block.cars))


@inline
def all_lanes(block: Block) -> Any:
    """A set of lanes has a bit for each."""
    return (1 << block.lanes) - 1


@inline
def is_moving(block: Block, car: Car, lane: int) -> bool:
    """Whether it is in its race, and that is not over."""
    return bool(car.racing[lane] > block.over[lane])


@inline
def _drawn(seed: Any, topic: int, count: int) -> Any:
    return np.int64(open_stream(seed, topic) % np.uint64(count))


@routine
def draw_race(block: Block, lane: int, starts: Starts) -> None:
    """Settle all that a lane's seed decides."""
    seed = block.seed[lane]
    seat = block.setup.seat
    race = block.first_race + lane
    block.seat[lane] = _drawn(seed, Topic.SEAT.value, len(block.cars)) if seat < 0 else seat
    block.circuit[lane] = _drawn(seed, Topic.CIRCUIT.value, block.setup.circuits)
    block.placed[lane], block.duel[lane] = 0, block.setup.learners > 1
    pool = starts.pools[starts.pool_of[race]]
    for car in range(block.setup.learners, len(block.cars)):
        row = pool[1 + _drawn(seed, _numbered(Topic.OPPONENT.value, car - 1), pool[0])]
        block.buffers[car].driver[lane], block.cars[car].entered[lane] = row, row != OUTSIDE
        block.duel[lane] |= row != OUTSIDE
    for car in range(len(starts.noise)):
        for field in range(NOISE_FIELDS):
            block.noise[car].fields[field, lane] = starts.noise[car, race, field]
    block.beginning |= 1 << lane


@routine
def line_up(block: Block, lane: int, grid: Any) -> None:
    """Put a lane's cars at rest on the grid, clear its clock, scores and memories, and open its
    streams. `grid` has a row for each seat, which begins with x, y and the heading."""
    block.steps[lane] = block.over[lane] = 0
    block.starts[lane] += 1
    for index in range(len(block.cars)):
        car, buffers, seed = block.cars[index], block.buffers[index], block.seed[lane]
        car.score[lane] = car.scored[lane] = car.touching[lane] = 0
        car.racing[lane], seat = car.entered[lane], seat_of(block, index, lane)
        if not block.placed[lane] >> index & 1:
            car.x[lane], car.y[lane], car.heading[lane] = (
                grid[seat, 0],
                grid[seat, 1],
                grid[seat, 2],
            )
            car.vx[lane] = car.vy[lane] = car.spin[lane] = 0
        buffers.stream[lane] = open_seats_stream(seed, Topic.DRIVER.value, seat)
        block.noise[index].stream[lane] = open_seats_stream(seed, Topic.NOISE.value, seat)
        buffers.controls[DRIVE, lane] = buffers.controls[STEER, lane] = 0
        has_driver = block.extras.others or buffers.driver[lane] != OUTSIDE
        if has_driver:
            for slot in range(MEMORY):
                buffers.memory[lane, slot] = 0
        for slot in range(block.control_state.shape[-1]):
            block.control_state[index, lane, DRIVE, slot] = 0
            block.control_state[index, lane, STEER, slot] = 0


@routine
def drive(block: Block, index: int, drivers: DriverTable) -> None:
    """Let compiled drivers choose their actions: one call for each run of lanes that share one."""
    start = 0
    buffers = block.buffers[index]
    while start < block.lanes:
        row = buffers.driver[start]
        stop = start + 1
        while stop < block.lanes and buffers.driver[stop] == row:
            stop += 1
        if row != OUTSIDE and drivers[row].adapter:
            call_at(drivers[row].adapter, (block, index, start, stop, drivers[row], 0, 0, 0))
        elif row != OUTSIDE and drivers[row].code:
            call_at(drivers[row].code, (buffers, start, stop, drivers[row].parameters))
        start = stop
    if buffers.wrong_action:
        block.fault = DRIVER_FAULT


@routine
def take_stock(block: Block) -> None:
    """Sum up the lanes, after some have got other races."""
    over = duels = 0
    for lane in range(block.lanes):
        over += block.over[lane]
        duels += block.duel[lane]
    block.lanes_over = over
    block.any_duel = duels > 0


@inline
def run_hook(hook: Any, arguments: tuple[Any, ...]) -> None:
    """`hook` is one of a block's, and `callbacks` says what the arguments are."""
    call_at(hook.code, arguments)
    if hook.calls_python:
        raise_python_error()


@routine
def judge(block: Block, moved: int) -> None:
    """Call the ending and then the reward for each learner's car, after these lanes have moved."""
    for role in (ENDING, PAYING):
        hook = block.hooks[role]
        if hook.code:
            for index in range(block.setup.learners):
                kept = hook.kept + np.uintp(index) * hook.size
                judged = moved & ~block.out[index]
                run_hook(hook, (block, index, 0, block.lanes, kept, 0, judged, 0))
    for index in range(cars_in(block)):
        out = 0
        if block.lanes_over or block.setup.learners > 1:
            for lane in range(block.lanes):
                out |= int(not is_moving(block, block.cars[index], lane)) << lane
        block.out[index] = out


@inline
def end_race(block: Block, lane: int) -> None:
    block.lanes_over += 1 - block.over[lane]
    block.over[lane] = 1


@routine
def end_car(block: Block, index: int, lane: int) -> None:
    """Take a learner's car out of its race, which is over once none is left."""
    block.cars[index].racing[lane] = left = 0
    for other in range(block.setup.learners):
        left += block.cars[other].racing[lane]
    if not left:
        end_race(block, lane)


@inline
def _within_travel(stick: float) -> float:
    return clamp(stick, single(1)) if stick == stick else single(0)  # a network may overflow


@routine
def _work_sticks(block: Block, index: int) -> None:
    """Leave in `controls` what reaches the car, and in `action` the key that is nearest to that."""
    buffers = block.buffers[index]
    actions, sticks, controls = buffers.action, buffers.sticks, buffers.controls
    for lane in range(block.lanes):
        key = single(actions[lane])
        pedal = single(key >= 3) + single(key >= 6)
        drive, steer = _within_travel(sticks[DRIVE, lane]), _within_travel(sticks[STEER, lane])
        controls[DRIVE, lane] = drive if key == BY_STICKS else pedal - single(COAST)
        controls[STEER, lane] = (
            steer if key == BY_STICKS else key - single(3) * pedal - single(STRAIGHT)
        )
    if index < block.setup.limited_cars:
        delay, hold = int(block.setup.reaction_delay), int(block.setup.key_hold)
        for lane in range(block.lanes):
            for stick in (DRIVE, STEER):
                state = block.control_state[index, lane, stick]
                controls[stick, lane] = limited_stick(state, controls[stick, lane], delay, hold)
    for lane in range(block.lanes):
        actions[lane] = _nearest_key(controls[DRIVE, lane], controls[STEER, lane])


def move_by_sticks(block: Block, geometry: Geometry, index: int) -> None:
    """With the human limits, and each race's own physics. Keys give the same bits either way."""
    _work_sticks(block, index)
    move(block.cars[index], block.buffers[index], block.lanes, block.physics)


@inline
def move_car(block: Block, geometry: Geometry, index: int) -> None:
    """One step of one car in each race, with the actions that are in its buffers."""
    if block.extras.sticks:
        run_extra(block.extras.sticks, block, geometry, index)
    else:
        move(block.cars[index], block.buffers[index], block.lanes, None)


@inline
def best_other(block: Block, index: int, lane: int) -> Any:
    """The best score of the other cars, or else 0."""
    if len(block.cars) == 2:
        return block.cars[1 - index].score[lane]
    best, found = abs(block.cars[index].score[lane]) * 0, False  # a zero of the right type
    for other in range(len(block.cars)):
        car = block.cars[other]
        if other != index and car.entered[lane]:
            best = max(best, car.score[lane]) if found else car.score[lane]
            found = True
    return best


def draw_physics(block: Block, geometry: Geometry, lane: int) -> None:
    """Draw each parameter evenly from its range, and show it to the cars that observe it."""
    values = _physics_table(block.physics).values
    first = block.setup.first_observe_physics
    for row in range(len(values)):
        bits = open_stream(block.seed[lane], _numbered(Topic.PHYSICS.value, row)) >> np.uint64(11)
        least, most = block.setup.physics[row, 0], block.setup.physics[row, 1]
        values[row, lane] = least + bits * 2.0**-53 * (most - least)
        if block.setup.observe_physics:
            for index in range(len(block.cars)):
                block.buffers[index].observation[first + row, lane] = (
                    values[row, lane] / _USUAL[row] - 1
                )
