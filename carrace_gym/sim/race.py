"""The parts of a race's start and step that are the same on any ground, for one block."""

from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import call_driver
from carrace_gym.jit.maths import clamp, single
from carrace_gym.sim.actions import BY_STICKS, COAST, DRIVE, STEER, STRAIGHT, nearest_key
from carrace_gym.sim.car import move
from carrace_gym.sim.human_limits import limited_stick
from carrace_gym.sim.state import (
    MEMORY,
    OUTSIDE,
    Block,
    Buffers,
    DriverTable,
    Extras,
)
from carrace_gym.sim.streams import Topic, open_seats_stream

_nearest_key = inline(nearest_key)


@inline
def cars_in(block: Block) -> int:
    return len(block.cars) if block.any_duel else 1


@inline
def seat_of(block: Block, index: int, lane: int) -> int:
    return int((index + block.seat[lane]) % len(block.cars))


@routine
def start_drivers(block: Block, lane: int) -> None:
    """Clear a lane's clock, scores and memories, and open its drivers' streams."""
    block.lanes_over -= block.over[lane]
    block.steps[lane] = block.over[lane] = 0
    for index in range(len(block.cars)):
        car, buffers, seed = block.cars[index], block.buffers[index], block.seed[lane]
        car.score[lane] = car.scored[lane] = car.touching[lane] = 0
        car.racing[lane], seat = car.entered[lane], seat_of(block, index, lane)
        buffers.stream[lane] = open_seats_stream(seed, Topic.DRIVER.value, seat)
        block.noise[index].stream[lane] = open_seats_stream(seed, Topic.NOISE.value, seat)
        for slot in range(MEMORY):
            buffers.memory[lane, slot] = 0
        for slot in range(block.control_state.shape[-1]):
            block.control_state[index, lane, DRIVE, slot] = 0
            block.control_state[index, lane, STEER, slot] = 0


@routine
def drive(buffers: Buffers, lanes: int, drivers: DriverTable) -> None:
    """Let compiled drivers choose their actions: one call for each run of lanes that share one."""
    start = 0
    while start < lanes:
        driver, stop = buffers.driver[start], start + 1
        while stop < lanes and buffers.driver[stop] == driver:
            stop += 1
        if driver != OUTSIDE and drivers[driver].code:
            call_driver(drivers[driver].code, buffers, start, stop, drivers[driver].parameters)
        start = stop


@inline
def _within_travel(stick: float) -> float:
    return clamp(stick, single(1)) if stick == stick else single(0)  # a network may overflow


@routine
def _work_sticks(block: Block, index: int) -> None:
    """Leave in `sticks` what reaches the car, and in `action` the key that is nearest to that."""
    actions, sticks = block.buffers[index].action, block.buffers[index].sticks
    for lane in range(block.lanes):
        key, drive, steer = single(actions[lane]), sticks[DRIVE, lane], sticks[STEER, lane]
        pedal = single(key >= 3) + single(key >= 6)
        drive, steer = _within_travel(drive), _within_travel(steer)
        sticks[DRIVE, lane] = drive if key == BY_STICKS else pedal - single(COAST)
        sticks[STEER, lane] = (
            steer if key == BY_STICKS else key - single(3) * pedal - single(STRAIGHT)
        )
    if index < block.setup.limited_cars:
        delay, hold = int(block.setup.reaction_delay), int(block.setup.key_hold)
        for lane in range(block.lanes):
            for stick in (DRIVE, STEER):
                state = block.control_state[index, lane, stick]
                sticks[stick, lane] = limited_stick(state, sticks[stick, lane], delay, hold)
    for lane in range(block.lanes):
        actions[lane] = _nearest_key(sticks[DRIVE, lane], sticks[STEER, lane])


@inline
def key_of(buffers: Buffers, lane: int) -> int:
    """The key that a driver has chosen, or the one that is nearest to its sticks."""
    nearest = _nearest_key(buffers.sticks[DRIVE, lane], buffers.sticks[STEER, lane])
    return int(nearest if buffers.action[lane] == BY_STICKS else buffers.action[lane])


@routine
def move_car(block: Block, index: int, extras: Extras) -> None:
    """One step of one car in each race, with the actions that are in its buffers."""
    if extras is None:
        move(block.cars[index], block.buffers[index], block.lanes, None)
    else:
        _work_sticks(block, index)
        move(block.cars[index], block.buffers[index], block.lanes, block.physics)


@inline
def best_other(block: Block, index: int, lane: int) -> tuple[Any, Any]:
    """The best score of the other cars, or else 0; and what the last step added to that."""
    if len(block.cars) == 2:
        return block.cars[1 - index].score[lane], block.cars[1 - index].scored[lane]
    best, before, found = block.cars[index].score[lane] * 0, 0.0, False
    for other in range(len(block.cars)):
        car = block.cars[other]
        if other != index and car.entered[lane]:
            score, earlier = car.score[lane], car.score[lane] - car.scored[lane]
            best, before = (max(best, score), max(before, earlier)) if found else (score, earlier)
            found = True
    return best, best - before


@inline
def reward_of(block: Block, index: int, lane: int) -> float:
    setup, car = block.setup, block.cars[index]
    points = car.scored[lane] + setup.reward_per_opponent_point * best_other(block, index, lane)[1]
    return float(points + setup.reward_per_shaping * car.shaping[lane])
