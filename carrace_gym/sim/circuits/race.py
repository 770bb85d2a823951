"""A race's start and its step on a circuit, for one block."""

import math
from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import trailing_zeros
from carrace_gym.jit.maths import wrap
from carrace_gym.sim.car.collision import collide, collisions_by
from carrace_gym.sim.car.motion import face_heading
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.circuits.noise import add_noise
from carrace_gym.sim.circuits.obstacles import draw_obstacles, hit_obstacles
from carrace_gym.sim.circuits.scattering import scatter_cars
from carrace_gym.sim.circuits.scoring import (
    judge_race,
    score_step,
    standing,
    start_scoring,
    step_info,
)
from carrace_gym.sim.circuits.sensors import NOTHING_IN_RANGE, sense_road
from carrace_gym.sim.circuits.spots import find_place
from carrace_gym.sim.circuits.traffic import reaches, sense_others
from carrace_gym.sim.circuits.walls import (
    fit_body,
    is_clear,
    is_well_clear,
    move_centre,
    push_clear,
    remember_pose,
    shift,
    stand_still,
)
from carrace_gym.sim.engine.race import (
    Extra,
    cars_in,
    draw_physics,
    is_moving,
    move_by_sticks,
    move_car,
    run_extra,
    seat_of,
)
from carrace_gym.sim.engine.skipping import CAR_CONTACT, WALL_CONTACT, add_flags
from carrace_gym.sim.observation.circuit import WALLS, CircuitObs
from carrace_gym.sim.observation.field import DISTANCE_UNIT, OTHER
from carrace_gym.sim.observation.sensors import hide
from carrace_gym.sim.rules import FIELD_SIZE
from carrace_gym.sim.state.blocks import OWN, Block, Car
from carrace_gym.sim.state.streams import Topic, open_seats_stream, uniform

__all__ = ["standing", "step_info"]  # with what is defined here, a ground's rules

PLACE_JITTER, HEADING_JITTER = 1.5, 0.1  # pixels and radians, either way
_CELL, _LAP, _WIDTH, _BEND = range(3, 7)  # the columns of a grid, after x, y and the heading


@inline
def _jitter(block: Block, lane: int, size: float) -> float:
    return size * (2 * uniform(block.start_stream, lane) - 1) if not block.placed[lane] else 0.0


@routine
def start_race(block: Block, lane: int, gates: Gates, grid: Any) -> None:
    """Begin the race of a lane whose cars are lined up on this grid."""
    block.lap[lane] = grid[0, _LAP]
    for index in range(len(block.cars)):
        car = block.cars[index]
        obs = block.buffers[index].observation
        seat = seat_of(block, index, lane)
        if not block.placed[lane] >> index & 1:
            car.cell[lane] = grid[seat, _CELL]
        obs[CircuitObs.MEAN_WIDTH, lane] = grid[0, _WIDTH]
        obs[CircuitObs.MEAN_BEND, lane] = grid[0, _BEND]
        block.start_stream[lane] = open_seats_stream(block.seed[lane], Topic.START.value, seat)
        car.heading[lane] += _jitter(block, lane, HEADING_JITTER)
        face_heading(car, lane)
        dx, dy = _jitter(block, lane, PLACE_JITTER), _jitter(block, lane, PLACE_JITTER)
        car.hit_wall[lane] = 0
        shift(car, lane, gates, dx, dy)
        push_clear(car, lane, gates)
        find_place(car, lane, gates)
        car.origin[lane] = car.along[lane]
        car.hit_wall[lane] = 0
        start_scoring(block, car, lane)
        obs[CircuitObs.OTHER_PRESENT, lane] = block.duel[lane]
        # These stay as they are unless the sensors have something to put there.
        hide(obs, OTHER, lane)
        for entry in range(WALLS, WALLS + 2 * block.setup.rays):
            obs[entry, lane] = NOTHING_IN_RANGE
    run_extra(block.extras.draw_obstacles, block, gates, lane)
    run_extra(block.extras.scatter, block, gates, lane)


@routine
def sense(block: Block, gates: Gates) -> None:
    for index in range(cars_in(block)):
        sense_road(block, index, gates)
        if block.any_duel or len(block.obstacles):
            run_extra(block.extras.others, block, gates, index)


@routine
def _collide(own: Car, opponent: Car, lane: int, first_touch: bool, gates: Gates) -> bool:
    """Cars with a wall between them, or on different levels of a crossing, do not touch."""
    if not reaches(gates, own.cell[lane], own.x[lane], own.y[lane], opponent, lane):
        return False
    remember_pose(own, lane)
    remember_pose(opponent, lane)
    if not collide(own, opponent, lane, first_touch):
        return False
    for car in (own, opponent):
        move_centre(car, lane, gates)
        fit_body(car, lane, gates)
    return True


def _gather_flags(block: Block, gates: Gates, index: int) -> None:
    car = block.cars[index]
    for lane in range(block.lanes):
        flags = WALL_CONTACT * (car.hit_wall[lane] > 0) + CAR_CONTACT * (car.touching[lane] > 0)
        add_flags(block, index, lane, flags)


EXTRAS: dict[str, Extra] = {
    "sticks": move_by_sticks,
    "physics": draw_physics,
    "noise": add_noise,
    "flags": _gather_flags,
    "endings": judge_race,
    "collisions": collisions_by("circuit", _collide),
    "others": sense_others,
    "draw_obstacles": draw_obstacles,
    "hit_obstacles": hit_obstacles,
    "scatter": scatter_cars,
}


@inline
def _keep_inside(block: Block, car: Car, gates: Gates) -> None:
    """Each test marks lanes as bits for the next, since no processor could foresee its branch."""
    for lane in range(block.lanes):
        if is_moving(block, car, lane):
            move_centre(car, lane, gates)
        else:  # it has nobody in it, or its race is over
            stand_still(car, lane)
    near = touching = 0
    for lane in range(block.lanes):
        near |= int(not is_well_clear(car, lane, gates)) << lane
    while near:
        lane = trailing_zeros(near)
        touching |= int(not is_clear(car, lane, gates)) << lane
        near &= near - 1
    while touching:
        lane = trailing_zeros(touching)
        if is_moving(block, car, lane):
            fit_body(car, lane, gates)
        touching &= touching - 1


@inline
def _move_on(block: Block, car: Car, lane: int, gates: Gates) -> None:
    """Progress depends only on where the car is, and on its net crossings of the start line."""
    before, lap = car.along[lane], block.lap[lane]
    find_place(car, lane, gates)
    # No straight move goes half way round, so a jump like that is a crossing of the line.
    if abs(car.along[lane] - before) > lap / 2:
        car.origin[lane] += lap if car.along[lane] > before else -lap


@routine
def step(block: Block, gates: Gates) -> None:
    """One step, with the actions that are in the buffers."""
    for index in range(cars_in(block)):
        car = block.cars[index]
        for lane in range(block.lanes):
            remember_pose(car, lane)
            car.hit_wall[lane] = 0
        move_car(block, gates, index)
        _keep_inside(block, car, gates)
        run_extra(block.extras.hit_obstacles, block, gates, index)
    if block.any_duel and not block.setup.ghost_cars:
        run_extra(block.extras.collisions, block, gates, 0)
    for index in range(cars_in(block)):
        car = block.cars[index]
        for lane in range(block.lanes):
            if is_moving(block, car, lane):
                _move_on(block, car, lane, gates)
        for lane in range(block.lanes):
            if is_moving(block, car, lane):
                score_step(block, car, lane)
    for lane in range(block.lanes):
        block.steps[lane] += 1 - block.over[lane]
    if block.extras.endings:
        for lane in range(block.lanes):
            if not block.over[lane]:
                run_extra(block.extras.endings, block, gates, lane)


@inline
def count_behaviour(block: Block, lane: int, behaviour: Any) -> None:
    """Add to `behaviour` what only a circuit has."""
    behaviour.wall_collisions += block.cars[OWN].hit_wall[lane]


@inline
def pose(block: Block, index: int, lane: int) -> tuple[float, ...]:
    """The values of `readings.POSE`, for one car."""
    car = block.cars[index]
    x = (car.x[lane] - FIELD_SIZE / 2) / DISTANCE_UNIT
    y = (car.y[lane] - FIELD_SIZE / 2) / DISTANCE_UNIT
    heading = wrap(car.heading[lane]) / math.pi
    return x, y, heading, car.cos[lane], car.sin[lane], car.along[lane], block.lap[lane]


@inline
def has_new_waypoint(block: Block, lane: int) -> bool:
    """A circuit's waypoints only show the way."""
    return False


@inline
def forget_reset_options(block: Block, lane: int) -> None:
    """The circuit, which a reset can choose, is drawn for each race in any case."""
