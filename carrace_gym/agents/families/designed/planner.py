"""A driver that searches, with the simulator's own car as its model.

At each step it rebuilds the situation from the observation, varies the plan that it has kept from
the step before, drives all the variants side by side, and follows the best. It cannot know the
waypoints beyond the two in sight. It takes the other car to head for the current waypoint, and
leaves collisions out.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.designed.behavior import is_next_in_sight, pursuit
from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import Floats, stack_record
from carrace_gym.jit.maths import at_most, exp, half_turns, length, single
from carrace_gym.sim.car.actions import ACTIONS
from carrace_gym.sim.car.motion import move
from carrace_gym.sim.field.ground import Field
from carrace_gym.sim.field.waypoints import WAYPOINT_RADIUS
from carrace_gym.sim.observation.field import (
    COS,
    DISTANCE,
    DISTANCE_UNIT,
    NEXT,
    OTHER,
    SIN,
    SPEED_UNIT,
    WAYPOINT,
    Obs,
)
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import LANES, MEMORY, Buffers, Car
from carrace_gym.sim.state.streams import uniform
from carrace_gym.validation.checks import between

HORIZON = MEMORY  # steps; the plan is the driver's memory

# A plan has an order for each step: one of these, or _FIXED plus an action. Zero is a fresh plan.
_CHASE, _CHASE_FORWARD, _CHASE_BACKWARD, _WAIT_AT_NEXT, _FIXED = range(5)

_DISCOUNT_RATE = 0.01  # a step: the sooner a point comes, the more it is worth
_TYPICAL_SPEED = 4.0  # for guessing at what lies beyond the horizon
_AIM = WAYPOINT_RADIUS - 0.05  # allows for the observation's rounding
_NEVER = 1e4
_FRESH_EFFORT = 4  # times the usual rounds, just after the waypoints have changed
_LONGEST_CHANGE = 24  # steps

# The search takes place in the car's frame: it starts at the origin, heading along +x.
_SEARCH = np.dtype(
    [
        ("car", Field.car_type),
        ("controls", FIELD_LAYOUT.buffers),
        ("plans", np.float32, (HORIZON, LANES)),
        ("first_actions", np.int32, LANES),
        ("won_at", np.float32, LANES),  # when the car takes the current waypoint
        ("next_at", np.float32, LANES),  # and when the next
        *((name, np.float32) for name in ("goal_x", "goal_y", "next_x", "next_y", "lost_at")),
    ],
    align=True,
)
_search_space = stack_record(_SEARCH)


@inline
def _place(obs: Observations, point: int) -> tuple[float, float]:
    distance = obs[point + DISTANCE] * DISTANCE_UNIT
    return distance * obs[point + COS], -distance * obs[point + SIN]


@inline
def _chase(car: Car, lane: int, x: float, y: float, order: float) -> int:
    """Steer to a point, nose or tail first, slowing as it nears."""
    x, y = x - single(car.x[lane]), y - single(car.y[lane])
    cos, sin = single(car.cos[lane]), single(car.sin[lane])
    speed = single(car.vx[lane]) * cos + single(car.vy[lane]) * sin
    ahead = x * cos + y * sin
    left = x * sin - y * cos
    distance = length(x, y)
    wanted = single(0.09) * distance + (single(0) if order == _WAIT_AT_NEXT else single(3))
    wanted = at_most(wanted, single(8))
    free = (order != _CHASE_FORWARD) & (order != _CHASE_BACKWARD)
    reverses = (order == _CHASE_BACKWARD) | (free & (ahead < single(-0.3) * distance))
    wanted = (wanted if free else single(SPEED_UNIT)) * (single(-1) if reverses else single(1))
    return pursuit(speed, wanted, left)


@inline
def _gap(car: Car, lane: int, x: float, y: float) -> float:
    """How far the car's centre is from the edge of a waypoint."""
    return length(x - single(car.x[lane]), y - single(car.y[lane])) - single(_AIM)


@routine
def _opponent_arrival(search: Any, obs: Observations) -> float:
    if not obs[Obs.OTHER_PRESENT]:
        return _NEVER
    car = search.car
    car.x[0], car.y[0] = _place(obs, OTHER)
    car.vx[0] = obs[Obs.OTHER_SPEED_AHEAD] * SPEED_UNIT
    car.vy[0] = -obs[Obs.OTHER_SPEED_LEFT] * SPEED_UNIT
    cos, sin = obs[Obs.OTHER_HEADING_COS], -obs[Obs.OTHER_HEADING_SIN]
    car.cos[0] = cos
    car.sin[0] = sin
    car.heading[0] = math.pi * half_turns(cos, sin)
    car.spin[0] = 0  # it cannot be seen
    for step in range(HORIZON):
        search.controls.action[0] = _chase(car, 0, search.goal_x, search.goal_y, single(_CHASE))
        move(car, search.controls, 1, None)
        if _gap(car, 0, search.goal_x, search.goal_y) <= 0:
            return step + 0.5
    return _NEVER


@routine
def _vary(search: Any, plan: Any, streams: Any, lane: int) -> None:
    """Variant 0 is the plan as it stands. Each other has one or two stretches of it rewritten."""
    plans = search.plans
    for step in range(HORIZON):
        for variant in range(LANES):
            plans[step, variant] = plan[step]
    for change in range(LANES + LANES // 2 - 1):
        variant = 1 + change % (LANES - 1)
        early, short = uniform(streams, lane), uniform(streams, lane)
        first = int(early * early * HORIZON * 0.75)
        kind = uniform(streams, lane)
        order = int(2 * kind * _FIXED) if kind < 0.5 else _FIXED + int((2 * kind - 1) * ACTIONS)
        steps = 1 + int(short * short * (HORIZON if order < _FIXED else _LONGEST_CHANGE))
        for step in range(first, min(first + steps, HORIZON)):
            plans[step, variant] = order


@routine
def _try_plans(search: Any, obs: Observations) -> None:
    """Drive every variant, and note when it reaches each waypoint."""
    car = search.car
    actions = search.controls.action
    won_at, next_at, lost_at = search.won_at, search.next_at, search.lost_at
    goal_x, goal_y, next_x, next_y = search.goal_x, search.goal_y, search.next_x, search.next_y
    for variant in range(LANES):
        car.x[variant] = car.y[variant] = car.heading[variant] = car.sin[variant] = 0
        car.cos[variant] = 1
        car.vx[variant] = obs[Obs.SPEED] * SPEED_UNIT
        car.vy[variant] = -obs[Obs.SPEED_LEFT] * SPEED_UNIT
        car.spin[variant] = obs[Obs.SPIN]
        won_at[variant] = next_at[variant] = _NEVER
    for step in range(HORIZON):
        now = single(step + 1)
        for variant in range(LANES):
            order = search.plans[step, variant]
            passed = (won_at[variant] < now) | (lost_at < now)
            to_next = passed | (order == _WAIT_AT_NEXT)
            x, y = (next_x if to_next else goal_x), (next_y if to_next else goal_y)
            chase = _chase(
                car, variant, x, y, single(_CHASE) if passed & (order == _WAIT_AT_NEXT) else order
            )
            actions[variant] = np.int32(order) - _FIXED if order >= _FIXED else chase
        if step == 0:
            for variant in range(LANES):
                search.first_actions[variant] = actions[variant]
        move(car, search.controls, LANES, None)
        both_taken = False
        for variant in range(LANES):
            # Going deeper into a waypoint counts as a little sooner, which guides the search.
            to_goal = _gap(car, variant, goal_x, goal_y)
            to_next = _gap(car, variant, next_x, next_y)
            won, taken = won_at[variant], next_at[variant]
            arrives = ((won < now) | (lost_at < now)) & (to_next <= 0) & (taken > now)
            wins = (to_goal <= 0) & (won > now) & (now - single(1) < lost_at)
            next_at[variant] = now + to_next * single(1 / WAYPOINT_RADIUS) if arrives else taken
            won_at[variant] = now + to_goal * single(1 / WAYPOINT_RADIUS) if wins else won
            both_taken |= arrives & (won < now)
        if both_taken:  # any variant that is still on its way is slower
            return


@routine
def _best_variant(search: Any, next_in_sight: bool) -> int:
    car = search.car
    best = 0
    most = -1.0
    for variant in range(LANES):
        won_at, next_at = search.won_at[variant], search.next_at[variant]
        onward = abs(_gap(car, variant, search.next_x, search.next_y))
        if won_at == _NEVER and search.lost_at == _NEVER:
            won_at = HORIZON + _gap(car, variant, search.goal_x, search.goal_y) / _TYPICAL_SPEED
            next_at = won_at + HORIZON
        elif next_at == _NEVER:
            next_at = HORIZON + onward / _TYPICAL_SPEED
        value = exp(-_DISCOUNT_RATE * won_at) * (0.25 if search.lost_at == _NEVER else 0.6)
        value += exp(-_DISCOUNT_RATE * next_at) if next_in_sight else 0.0
        if value > most:
            best, most = variant, value
    return best


@dataclass(frozen=True)
class Planner(Family):
    """A search that tries 31 variants of its plan in each of `rounds` rounds a step."""

    name = "planner"
    rounds: Annotated[int, between(1, 1000)] = 1

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return np.array([self.rounds], np.float32)

    def has_state(self, deterministic: bool) -> bool:
        return True

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        search = _search_space()
        for lane in range(start, stop):
            obs = buffers.observation[:, lane]
            plan = buffers.memory[lane]
            search.goal_x, search.goal_y = _place(obs, WAYPOINT)
            search.next_x, search.next_y = _place(obs, NEXT)
            search.lost_at = _opponent_arrival(search, obs)
            fresh = obs[Obs.SCORED] != 0 or obs[Obs.OTHER_SCORED] != 0
            best = 0
            for _ in range(int(parameters[0]) * (_FRESH_EFFORT if fresh else 1)):
                _vary(search, plan, buffers.stream, lane)
                _try_plans(search, obs)
                best = _best_variant(search, is_next_in_sight(obs))
                for step in range(HORIZON):
                    plan[step] = search.plans[step, best]
            buffers.action[lane] = search.first_actions[best]
            for step in range(HORIZON - 1):
                plan[step] = plan[step + 1]
            plan[HORIZON - 1] = _CHASE
