"""Filling in a car's observation in the open field."""

import math

from carrace_gym.jit.compile import routine
from carrace_gym.jit.maths import single, wrap
from carrace_gym.sim.car.collision import way_to
from carrace_gym.sim.field.waypoints import squared_gap
from carrace_gym.sim.observation.field import NEXT, OTHER, WAYPOINT, Obs
from carrace_gym.sim.observation.sensors import (
    ABSENT_DISTANCE,
    distance_entry,
    hide,
    locate,
    own_frame,
    place_entry,
    sense_motion,
    speed_entry,
)
from carrace_gym.sim.observation.traffic import new_ranking, sense_nearest, show_first
from carrace_gym.sim.rules import FIELD_SIZE
from carrace_gym.sim.state.blocks import Block, Buffers, Car, Geometry


@routine
def sense_self(block: Block, car: Car, buffers: Buffers) -> None:
    """The entries about the car itself and the waypoints."""
    obs = buffers.observation
    for lane in range(block.lanes):
        sense_motion(car, obs, lane)
        obs[Obs.X, lane] = place_entry(car.x[lane] - FIELD_SIZE / 2)
        obs[Obs.Y, lane] = place_entry(car.y[lane] - FIELD_SIZE / 2)
        obs[Obs.HEADING, lane] = wrap(car.heading[lane]) * (1 / math.pi)
        obs[Obs.HEADING_COS, lane] = car.cos[lane]
        obs[Obs.HEADING_SIN, lane] = car.sin[lane]
        obs[Obs.SCORED, lane] = car.scored[lane]
    locate(buffers, WAYPOINT, car, block.waypoint_x, block.waypoint_y, block.lanes)
    if block.setup.next_waypoint_visible:
        locate(buffers, NEXT, car, block.next_x, block.next_y, block.lanes)


@routine
def sense_other(block: Block, car: Car, other: Car, buffers: Buffers) -> None:
    """The entries about the other car."""
    obs = buffers.observation
    locate(buffers, OTHER, car, other.x, other.y, block.lanes)
    for lane in range(block.lanes):
        obs[Obs.OTHER_PRESENT, lane] = 1
        obs[Obs.OTHER_SCORED, lane] = other.scored[lane]
        ahead, left = own_frame(car, lane, other.vx[lane], other.vy[lane])
        obs[Obs.OTHER_SPEED_AHEAD, lane] = speed_entry(ahead)
        obs[Obs.OTHER_SPEED_LEFT, lane] = speed_entry(left)
        ahead, left = own_frame(car, lane, other.cos[lane], other.sin[lane])
        obs[Obs.OTHER_HEADING_COS, lane] = ahead
        obs[Obs.OTHER_HEADING_SIN, lane] = left
        gap = math.sqrt(single(squared_gap(block, other, lane)))
        obs[Obs.OTHER_TO_WAYPOINT, lane] = distance_entry(gap)
    for lane in range(block.lanes):
        if not other.racing[lane]:
            hide_other(buffers, lane)


@routine
def hide_other(buffers: Buffers, lane: int) -> None:
    obs = buffers.observation
    hide(obs, OTHER, lane)
    for entry in range(Obs.OTHER_PRESENT.value, Obs.OTHER_TO_WAYPOINT.value):
        obs[entry, lane] = 0
    obs[Obs.OTHER_TO_WAYPOINT, lane] = ABSENT_DISTANCE


def sense_others(block: Block, geometry: Geometry, _: int) -> None:
    """Each car sees the other that is nearest to the waypoint."""
    if len(block.cars) == 2:
        for own in range(2):
            sense_other(block, block.cars[own], block.cars[1 - own], block.buffers[own])
        return
    ranking = new_ranking()
    for index in range(len(block.cars)):
        car = block.cars[index]
        for lane in range(block.lanes):
            gap = squared_gap(block, car, lane)
            ranking.gaps[index, lane] = gap if car.racing[lane] else math.inf
    for own in range(len(block.cars)):
        sense_other(block, block.cars[own], show_first(block, own, ranking), block.buffers[own])


def sense_nearest_cars(block: Block, geometry: Geometry, own: int) -> None:
    ranking = new_ranking()
    car = block.cars[own]
    for index in range(len(block.cars)):
        other = block.cars[index]
        for lane in range(block.lanes):
            x, y = way_to(car, other, lane)
            ranking.gaps[index, lane] = x * x + y * y if other.racing[lane] else math.inf
    sense_nearest(block, own, ranking)
