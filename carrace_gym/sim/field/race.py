"""A race's start and its step in the open field, for one block."""

import math
from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, kernel, routine
from carrace_gym.jit.maths import cos_sin
from carrace_gym.sim.collision import collide, collisions_by
from carrace_gym.sim.field.dense_reward import pay_dense_reward
from carrace_gym.sim.field.noise import add_noise
from carrace_gym.sim.field.sensors import (
    hide_other,
    sense_nearest_cars,
    sense_other,
    sense_rivals,
    sense_self,
)
from carrace_gym.sim.field.waypoints import advance_waypoints, give_points, squared_gap
from carrace_gym.sim.observation import NEXT
from carrace_gym.sim.race import cars_in, move_car, start_drivers
from carrace_gym.sim.sensors import hide
from carrace_gym.sim.state import LANES, NOISE_FIELDS, Block, Blocks, Car, Extras, Geometry, Records
from carrace_gym.sim.streams import Topic, open_stream

# A car crawls when it is slower than this while further than that from both waypoints.
CRAWL_SPEED = 1.5
CRAWL_DISTANCE = 40.0
# What an env's info has beside the scores, with more than two cars.
STANDING = np.dtype([("place", np.int64), ("car_contact", np.bool_)], align=True)


@routine
def start_race(block: Block, lane: int, geometry: Geometry) -> None:
    """Begin the race of a lane whose seed, seat, track and cars are in place."""
    start_drivers(block, lane)
    block.waypoint_stream[lane] = open_stream(block.seed[lane], Topic.WAYPOINTS.value)
    block.coin_stream[lane] = open_stream(block.seed[lane], Topic.COIN.value)
    block.track_cursor[lane] = 0
    for drawn in range(2):
        advance_waypoints(block, lane, geometry, drawn == 0)
    for index in range(len(block.cars)):
        car, buffers = block.cars[index], block.buffers[index]
        car.cos[lane], car.sin[lane] = cos_sin(car.heading[lane])
        car.advance[lane] = 0
        # These stay as they are unless the sensors have something to put there.
        hide(buffers.observation, NEXT, lane)
        hide_other(buffers, lane)


@routine
def observe(block: Block, geometry: Geometry, extras: Extras) -> None:
    if extras is not None and len(block.cars) > 2 and block.any_duel:
        sense_rivals(block)
    for index in range(cars_in(block)):
        car, buffers, noise = block.cars[index], block.buffers[index], block.noise[index]
        sense_self(block, car, buffers)
        if index < block.setup.densely_paid_cars:
            pay_dense_reward(block, car, buffers.observation)
        if len(block.cars) == 2 and block.any_duel:
            sense_other(block, car, block.cars[1 - index], buffers)
        if extras is not None and block.setup.nearest_cars:
            sense_nearest_cars(block, index)
        if extras is not None and noise.any:
            first: Any = np.uintp(0)  # unsigned lanes need no test for negative indices
            lanes: Any = np.uintp(block.lanes)
            add_noise(buffers.observation, first, lanes, noise.stream, noise.fields, NOISE_FIELDS)


@routine
def _tally_gaps(block: Block, sign: float, carried: float) -> None:
    for index in range(cars_in(block)):
        car = block.cars[index]
        for lane in range(block.lanes):
            gap = math.sqrt(squared_gap(block, car, lane))
            car.shaping[lane] = carried * car.shaping[lane] + sign * gap


@inline
def _collide(one: Car, other: Car, lane: int, first_touch: bool, geometry: Geometry) -> bool:
    return collide(one, other, lane, first_touch)


_resolve_collisions = collisions_by(_collide)


@routine
def step(block: Block, geometry: Geometry, extras: Extras) -> None:
    """One step, with the actions that are in the buffers."""
    # The gain is measured before the waypoint can change, so over a closed loop it sums to zero.
    shaped = block.setup.reward_per_shaping != 0 and not block.setup.densely_paid_cars
    if extras is not None and shaped:
        _tally_gaps(block, 1.0, 0.0)
    for index in range(cars_in(block)):
        move_car(block, index, extras)
    if block.any_duel and not block.setup.ghost_cars:
        _resolve_collisions(block, geometry)
    if extras is not None and shaped:
        _tally_gaps(block, -1.0, 1.0)
    give_points(block, geometry)
    for lane in range(block.lanes):
        block.steps[lane] += 1
    observe(block, geometry, extras)


@inline
def _standing(block: Block, index: int, lane: int) -> tuple[int, bool]:
    place, own = 1, block.cars[index]
    for other in range(len(block.cars)):
        place += block.cars[other].score[lane] > own.score[lane]
    return place, own.touching[lane] > 0


@inline
def standing(block: Block, index: int, lane: int, extras: Extras) -> tuple[int, bool] | None:
    """The fields of `STANDING`, for one car. A duel's info does without them."""
    return None if extras is None else _standing(block, index, lane)


def step_info(score: int, other: int, standing: tuple[int, bool]) -> dict[str, Any]:
    place, at_car = standing
    return {"score": score, "opponent_score": other, "place": place, "car_contact": at_car}


@kernel
def fill_standings(blocks: Blocks, index: int, standings: Records) -> None:
    for race in range(len(standings)):
        own = standings[race]
        own.place, own.car_contact = _standing(blocks[race // LANES], index, race % LANES)


@routine
def count_behaviour(block: Block, behaviour: Any) -> None:
    """Count the steps for which each car crawls."""
    for index in range(2):
        car = block.cars[index]
        for lane in range(block.lanes):
            speed = car.vx[lane] * car.cos[lane] + car.vy[lane] * car.sin[lane]
            x, y = block.next_x[lane] - car.x[lane], block.next_y[lane] - car.y[lane]
            away = min(squared_gap(block, car, lane), x * x + y * y) > CRAWL_DISTANCE**2
            behaviour[lane].crawl_steps[index] += (abs(speed) < CRAWL_SPEED) & away
