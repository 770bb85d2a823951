"""A race's start and its step on a circuit, for one block."""

from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.maths import cos_sin
from carrace_gym.sim.car import move
from carrace_gym.sim.circuit_observation import WALLS, CircuitObs
from carrace_gym.sim.circuits.gates import WAYPOINT_SPACING, Gates
from carrace_gym.sim.circuits.sensors import (
    NOTHING_IN_RANGE,
    add_noise,
    reaches,
    sense_other,
    sense_road,
)
from carrace_gym.sim.circuits.walls import height, keep_inside, push_clear, shift
from carrace_gym.sim.collision import collide, within_reach
from carrace_gym.sim.observation import OTHER
from carrace_gym.sim.race import cars_in, limit_actions, start_drivers
from carrace_gym.sim.sensors import hide
from carrace_gym.sim.state import OPPONENT, OWN, Block, Car, Extras
from carrace_gym.sim.streams import Topic, open_stream, uniform

PLACE_JITTER, HEADING_JITTER = 1.5, 0.1  # pixels and radians, either way
WALL_COST = 20.0  # pixels of `shaping` for a step against a wall


@inline
def _find_place(car: Car, lane: int, gates: Gates) -> None:
    """How far round the lap the car is. Within a cell, that goes by its distance to each gate."""
    x, y, gate = car.x[lane], car.y[lane], gates[car.cell[lane]]
    far = gates[car.cell[lane] + gate.to_next].line
    behind, ahead = height(gate.line, x, y), -height(far, x, y)
    share = behind / (behind + ahead)
    car.along[lane] = gate.along + share * gate.span
    car.ahead_x[lane] = x + gate.line.x + share * (far.x - gate.line.x)
    car.ahead_y[lane] = y + gate.line.y + share * (far.y - gate.line.y)
    car.waypoint_x[lane], car.waypoint_y[lane] = gate.waypoint_x, gate.waypoint_y
    car.next_x[lane], car.next_y[lane] = gate.next_x, gate.next_y


@inline
def _jitter(block: Block, lane: int, size: float) -> float:
    return size * (2 * uniform(block.start_stream, lane) - 1) if block.jittered[lane] else 0.0


@routine
def start_race(block: Block, lane: int, gates: Gates) -> None:
    """Begin the race of a lane whose seed, seat, circuit, cars and cells are in place."""
    start_drivers(block, lane)
    for index in range(2):
        car, obs = block.cars[index], block.buffers[index].observation
        seat = index ^ block.seat[lane]
        block.start_stream[lane] = open_stream(block.seed[lane], Topic.START.value + seat)
        car.heading[lane] += _jitter(block, lane, HEADING_JITTER)
        car.cos[lane], car.sin[lane] = cos_sin(car.heading[lane])
        dx, dy = _jitter(block, lane, PLACE_JITTER), _jitter(block, lane, PLACE_JITTER)
        car.hit_wall[lane] = 0
        shift(car, lane, gates, dx, dy)
        push_clear(car, lane, gates)
        _find_place(car, lane, gates)
        car.origin[lane] = car.along[lane]
        car.hit_wall[lane] = car.shaping[lane] = 0
        obs[CircuitObs.OTHER_PRESENT, lane] = block.duel[lane]
        # These stay as they are unless the sensors have something to put there.
        hide(obs, OTHER, lane)
        for entry in range(WALLS, len(obs)):
            obs[entry, lane] = NOTHING_IN_RANGE


@routine
def observe(block: Block, gates: Gates, extras: Extras) -> None:
    for index in range(cars_in(block)):
        car, buffers = block.cars[index], block.buffers[index]
        sense_road(block, car, buffers, gates)
        if block.any_duel:
            sense_other(block, car, block.cars[1 - index], buffers, gates)
        if extras is not None and block.noise[index].any:
            add_noise(block, buffers.observation, block.noise[index])


@inline
def _remember_pose(car: Car, lane: int) -> None:
    car.last_x[lane], car.last_y[lane] = car.x[lane], car.y[lane]
    car.last_heading[lane] = car.heading[lane]


@routine
def _collide_cars(block: Block, lane: int, gates: Gates) -> bool:
    """Cars with a wall between them, or on different levels of a crossing, do not touch."""
    own, opponent = block.cars[OWN], block.cars[OPPONENT]
    if not reaches(gates, own.cell[lane], own.x[lane], own.y[lane], opponent, lane):
        return False
    _remember_pose(own, lane)
    _remember_pose(opponent, lane)
    if not collide(own, opponent, lane, not block.collided[lane]):
        return False
    keep_inside(own, lane, gates)
    keep_inside(opponent, lane, gates)
    return True


@inline
def _score(block: Block, car: Car, lane: int, gates: Gates) -> None:
    """Progress depends only on where the car is, and on its net crossings of the start line."""
    before, lap = car.along[lane], block.lap[lane]
    _find_place(car, lane, gates)
    # No straight move goes half way round, so a jump like that is a crossing of the line.
    if abs(car.along[lane] - before) > lap / 2:
        car.origin[lane] += lap if car.along[lane] > before else -lap
    score = (car.along[lane] - car.origin[lane]) * (1 / WAYPOINT_SPACING)
    car.scored[lane], car.score[lane] = score - car.score[lane], score
    car.shaping[lane] = -WALL_COST * car.hit_wall[lane]


@routine
def step(block: Block, gates: Gates, extras: Extras) -> None:
    """One step, with the actions that are in the buffers."""
    if extras is not None and block.setup.limited_cars:
        limit_actions(block)
    for index in range(cars_in(block)):
        car = block.cars[index]
        for lane in range(block.lanes):
            _remember_pose(car, lane)
            car.hit_wall[lane] = 0
        move(car, block.buffers[index], block.lanes)
        for lane in range(block.lanes):
            if index == OWN or block.duel[lane]:
                keep_inside(car, lane, gates)
            else:  # nobody is in it
                car.x[lane], car.y[lane] = car.last_x[lane], car.last_y[lane]
    if block.any_duel:
        for lane in range(block.lanes):
            block.collided[lane] = within_reach(block, lane) and _collide_cars(block, lane, gates)
    for index in range(cars_in(block)):
        for lane in range(block.lanes):
            _score(block, block.cars[index], lane, gates)
    for lane in range(block.lanes):
        block.steps[lane] += 1
    observe(block, gates, extras)


@routine
def count_behaviour(block: Block, behaviour: Any) -> None:
    """Add to `behaviour` what only a circuit has."""
    for lane in range(block.lanes):
        behaviour[lane].wall_collisions += block.cars[OWN].hit_wall[lane]
