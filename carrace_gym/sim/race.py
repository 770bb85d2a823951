"""A race's start and its step, for one block."""

import math
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.sim.car import move
from carrace_gym.sim.collision import resolve_collisions
from carrace_gym.sim.intrinsics import call_driver
from carrace_gym.sim.jit import inline, routine
from carrace_gym.sim.limits import limited
from carrace_gym.sim.maths import cos_sin
from carrace_gym.sim.noise import add_noise
from carrace_gym.sim.sensors import hide_next_waypoint, hide_other, sense_other, sense_self
from carrace_gym.sim.state import HANDS, MEMORY, NOISE_FIELDS, OUTSIDE, Block, Car, Cockpit
from carrace_gym.sim.streams import Topic, open_stream
from carrace_gym.sim.waypoints import Tracks, advance_waypoints, give_points, squared_gap

DriverTable: TypeAlias = np.ndarray[Any, np.dtype[np.void]]  # of `state.DRIVER`


@inline
def _cars_in(block: Block) -> int:
    return 2 if block.any_duel else 1


@routine
def start_race(block: Block, lane: int, tracks: Tracks) -> None:
    """Begin the race of a lane whose seed, seat, track and cars are in place."""
    seed = block.seed[lane]
    block.waypoint_stream[lane] = open_stream(seed, Topic.WAYPOINTS.value)
    block.coin_stream[lane] = open_stream(seed, Topic.COIN.value)
    block.steps[lane] = block.track_cursor[lane] = 0
    block.collided[lane] = False
    for drawn in range(2):
        advance_waypoints(block, lane, tracks, drawn == 0)
    for index in range(2):
        car, cockpit, seat = block.cars[index], block.cockpits[index], index ^ block.seat[lane]
        car.cos[lane], car.sin[lane] = cos_sin(car.heading[lane])
        car.score[lane] = car.scored[lane] = car.idle_steps[lane] = 0
        cockpit.stream[lane] = open_stream(seed, Topic.DRIVER.value + seat)
        for slot in range(MEMORY):
            cockpit.memory[lane, slot] = 0
        for slot in range(HANDS):
            block.hands[index, lane, slot] = 0
        block.noise[index].stream[lane] = open_stream(seed, Topic.NOISE.value + seat)
        # These stay as they are unless the sensors have something to put there.
        hide_next_waypoint(cockpit, lane)
        hide_other(cockpit, lane)


@routine
def observe(block: Block) -> None:
    for index in range(_cars_in(block)):
        car, cockpit, noise = block.cars[index], block.cockpits[index], block.noise[index]
        sense_self(block, car, cockpit)
        if block.any_duel:
            sense_other(block, car, block.cars[1 - index], cockpit)
        if noise.any:
            first: Any = np.uintp(0)  # unsigned lanes need no test for negative indices
            lanes: Any = np.uintp(block.lanes)
            add_noise(cockpit.observation, first, lanes, noise.stream, noise.fields, NOISE_FIELDS)


@routine
def drive(cockpit: Cockpit, lanes: int, drivers: DriverTable) -> None:
    """Let compiled drivers choose their actions: one call for each run of lanes that share one."""
    start = 0
    while start < lanes:
        driver, stop = cockpit.driver[start], start + 1
        while stop < lanes and cockpit.driver[stop] == driver:
            stop += 1
        if driver != OUTSIDE and drivers[driver].code:
            call_driver(drivers[driver].code, cockpit, start, stop, drivers[driver].parameters)
        start = stop


@routine
def _limit_actions(block: Block) -> None:
    delay, hold = int(block.setup.reaction_delay), int(block.setup.key_hold)
    for index in range(block.setup.limited_cars):
        actions = block.cockpits[index].action
        for lane in range(block.lanes):
            actions[lane] = limited(block.hands[index, lane], int(actions[lane]), delay, hold, hold)


@routine
def _tally_gaps(block: Block, sign: float, carried: float) -> None:
    for index in range(_cars_in(block)):
        car = block.cars[index]
        for lane in range(block.lanes):
            gap = math.sqrt(squared_gap(block, car, lane))
            car.progress[lane] = carried * car.progress[lane] + sign * gap


@routine
def advance(block: Block, tracks: Tracks) -> None:
    """One step, with the actions that are in the cockpits."""
    if block.setup.limited_cars:
        _limit_actions(block)
    # Progress is measured before the waypoint can change, so over a closed loop it sums to zero.
    shaped = block.setup.reward_per_pixel != 0
    if shaped:
        _tally_gaps(block, 1.0, 0.0)
    for index in range(_cars_in(block)):
        move(block.cars[index], block.cockpits[index], block.lanes)
    if block.any_duel:
        resolve_collisions(block)
    if shaped:
        _tally_gaps(block, -1.0, 1.0)
    give_points(block, tracks)
    for lane in range(block.lanes):
        block.steps[lane] += 1
    observe(block)


@inline
def reward_of(block: Block, car: Car, other: Car, lane: int) -> float:
    setup = block.setup
    points = car.scored[lane] + setup.reward_per_rival_point * other.scored[lane]
    return float(points + setup.reward_per_pixel * car.progress[lane])
