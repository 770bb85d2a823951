"""A race's start and its step in the open field, for one block."""

from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import trailing_zeros
from carrace_gym.sim.car.actions import COAST, STRAIGHT
from carrace_gym.sim.car.collision import collide, collisions_by
from carrace_gym.sim.car.motion import face_heading
from carrace_gym.sim.engine.race import (
    Extra,
    best_other,
    cars_in,
    draw_physics,
    move_by_sticks,
    move_car,
    run_extra,
)
from carrace_gym.sim.engine.skipping import (
    CAR_CONTACT,
    NEW_WAYPOINT,
    OTHER_SCORED,
    SCORED,
    add_flags,
)
from carrace_gym.sim.field.noise import add_noise
from carrace_gym.sim.field.sensors import (
    hide_other,
    sense_others,
    sense_self,
)
from carrace_gym.sim.field.waypoints import advance_waypoints, give_points, squared_gap
from carrace_gym.sim.observation.field import NEXT, Obs
from carrace_gym.sim.observation.sensors import hide
from carrace_gym.sim.state.blocks import Block, Car, Geometry
from carrace_gym.sim.state.streams import Topic, open_stream

# A car crawls when it is slower than this while further than that from both waypoints.
CRAWL_SPEED = 1.5
CRAWL_DISTANCE = 40.0
_COASTING = 3 * COAST + STRAIGHT


@routine
def start_race(block: Block, lane: int, geometry: Geometry, grid: Any) -> None:
    """Begin the race of a lane whose cars are lined up."""
    block.waypoint_stream[lane] = open_stream(block.seed[lane], Topic.WAYPOINTS.value)
    block.coin_stream[lane] = open_stream(block.seed[lane], Topic.COIN.value)
    block.track_cursor[lane] = 0
    for drawn in range(2):
        advance_waypoints(block, lane, geometry, drawn == 0)
    for index in range(len(block.cars)):
        car, buffers = block.cars[index], block.buffers[index]
        face_heading(car, lane)
        # These stay as they are unless the sensors have something to put there.
        hide(buffers.observation, NEXT, lane)
        hide_other(buffers, lane)


@routine
def sense(block: Block, geometry: Geometry) -> None:
    for index in range(cars_in(block)):
        sense_self(block, block.cars[index], block.buffers[index])
    if block.any_duel:
        run_extra(block.extras.others, block, geometry, 0)


def _add_noise(block: Block, geometry: Geometry, index: int) -> None:
    first: Any = np.uintp(0)  # unsigned lanes need no test for negative indices
    lanes: Any = np.uintp(block.lanes)
    obs = block.buffers[index].observation
    noise = block.noise[index]
    add_noise(obs, first, lanes, noise.stream, noise.fields)


def _gather_flags(block: Block, geometry: Geometry, index: int) -> None:
    obs = block.buffers[index].observation
    for lane in range(block.lanes):
        flags = CAR_CONTACT * (block.cars[index].touching[lane] > 0)
        flags += SCORED * (obs[Obs.SCORED, lane] > 0)
        flags += OTHER_SCORED * (obs[Obs.OTHER_SCORED, lane] > 0)
        flags = add_flags(block, index, lane, flags + NEW_WAYPOINT * has_new_waypoint(block, lane))
        obs[Obs.SCORED, lane] = flags & SCORED > 0
        obs[Obs.OTHER_SCORED, lane] = flags & OTHER_SCORED > 0


@inline
def _collide(one: Car, other: Car, lane: int, first_touch: bool, geometry: Geometry) -> bool:
    return collide(one, other, lane, first_touch)


EXTRAS: dict[str, Extra] = {
    "sticks": move_by_sticks,
    "physics": draw_physics,
    "noise": _add_noise,
    "flags": _gather_flags,
    "collisions": collisions_by("field", _collide),
    "others": sense_others,
}


@routine
def step(block: Block, geometry: Geometry) -> None:
    """One step, with the actions that are in the buffers."""
    for index in range(cars_in(block)):
        car, stopped = block.cars[index], block.out[index]
        while stopped:
            lane = trailing_zeros(stopped)
            car.vx[lane] = car.vy[lane] = car.spin[lane] = 0
            block.buffers[index].action[lane] = _COASTING
            stopped &= stopped - 1
        move_car(block, geometry, index)
    if block.any_duel and not block.setup.ghost_cars:
        run_extra(block.extras.collisions, block, geometry, 0)
    give_points(block, geometry)
    for lane in range(block.lanes):
        block.steps[lane] += 1 - block.over[lane]


@inline
def standing(block: Block, index: int, lane: int) -> tuple[Any, ...]:
    """The values of `readings.STANDING`, for one car."""
    place = 1
    car = block.cars[index]
    score = car.score[lane]
    other = best_other(block, index, lane)
    for rival in range(len(block.cars)):
        place += block.cars[rival].score[lane] > score
    return score, other, score, 0, place, 0, 0, 0, False, car.touching[lane] > 0


def step_info(standing: tuple[Any, ...]) -> dict[str, Any]:
    score, other, _, _, place, _, _, _, _, at_car = standing
    return {"score": score, "opponent_score": other, "place": place, "car_contact": at_car}


@inline
def pose(block: Block, index: int, lane: int) -> tuple[float, ...]:
    """The observation has it."""
    return ()


@inline
def has_new_waypoint(block: Block, lane: int) -> bool:
    points: float = block.cars[0].scored[lane]
    for index in range(1, len(block.cars)):
        points += block.cars[index].scored[lane]
    return points > 0


@inline
def count_behaviour(block: Block, lane: int, behaviour: Any) -> None:
    """Count the steps for which each car crawls."""
    for index in range(2):
        car = block.cars[index]
        speed = car.vx[lane] * car.cos[lane] + car.vy[lane] * car.sin[lane]
        x, y = block.next_x[lane] - car.x[lane], block.next_y[lane] - car.y[lane]
        away = min(squared_gap(block, car, lane), x * x + y * y) > CRAWL_DISTANCE**2
        behaviour.crawl_steps[index] += (abs(speed) < CRAWL_SPEED) & away


@inline
def forget_reset_options(block: Block, lane: int) -> None:
    block.track_start[lane], block.track_length[lane] = 0, block.setup.track_length
