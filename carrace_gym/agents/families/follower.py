"""A scripted driver for circuits."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.compile import inline
from carrace_gym.jit.intrinsics import Floats
from carrace_gym.jit.maths import clamp
from carrace_gym.sim.actions import BACKWARD, COAST, FORWARD, LEFT, RIGHT, STRAIGHT, action_of
from carrace_gym.sim.circuit_observation import WALLS, CircuitObs
from carrace_gym.sim.layouts import ANY_CIRCUIT, CIRCUIT_LAYOUTS, Layout
from carrace_gym.sim.observation import (
    COS,
    DISTANCE,
    DISTANCE_UNIT,
    NEXT,
    SIN,
    SPEED_UNIT,
    WAYPOINT,
)
from carrace_gym.sim.state import Buffers
from carrace_gym.validation.checks import Fraction, between

# Pixels, steps and radians.
_CORNERING, _BRAKING = 0.2, 0.18  # the accelerations that it counts on
_CRAWL = 2.0
_ANTICIPATION, _CENTRING, _DAMPING, _COUNTERSTEER = 0.35, 0.3, 1.5, 0.1
_NOSE_ROOM, _BACKING_ROOM = 24.0, 45.0
_STALLED, _BACKING = 0.5, -0.15

_PACE, _SLACK = range(2)


@inline
def _squared_corner_speed(obs: Any, lane: int, point: int) -> float:
    """The squared top speed on the circle that leaves along the road and meets the point."""
    cos, sin = obs[CircuitObs.TRACK_COS, lane], obs[CircuitObs.TRACK_SIN, lane]
    across = abs(obs[point + SIN, lane] * cos - obs[point + COS, lane] * sin)
    return float(_CORNERING * obs[point + DISTANCE, lane] * DISTANCE_UNIT / (2 * across + 1e-3))


@inline
def _action(obs: Any, lane: int, pace: float, slack: float) -> int:
    speed, room = obs[CircuitObs.SPEED, lane] * SPEED_UNIT, obs[WALLS, lane] * DISTANCE_UNIT
    askew = obs[CircuitObs.TRACK_ANGLE, lane] * math.pi
    error = askew + _ANTICIPATION * clamp(obs[CircuitObs.WAYPOINT_ANGLE, lane] * math.pi - askew, 1)
    error -= _CENTRING * obs[CircuitObs.OFFSET, lane]
    error += _DAMPING * obs[CircuitObs.SPIN, lane]
    error -= _COUNTERSTEER * obs[CircuitObs.SPEED_LEFT, lane] * SPEED_UNIT
    if (speed < _STALLED and room < _NOSE_ROOM) or (speed < _BACKING and room < _BACKING_ROOM):
        return action_of(BACKWARD, RIGHT if error > 0 else LEFT)
    steer = LEFT if error > slack else RIGHT if error < -slack else STRAIGHT

    to_waypoint = obs[CircuitObs.WAYPOINT_DISTANCE, lane] * DISTANCE_UNIT
    squared = min(
        _squared_corner_speed(obs, lane, WAYPOINT),
        _squared_corner_speed(obs, lane, NEXT) + _BRAKING * to_waypoint,
        2 * _BRAKING * room,
    )
    wanted = max(pace * math.sqrt(squared), _CRAWL)
    return action_of(
        FORWARD if speed < wanted else COAST if speed < wanted + 0.4 else BACKWARD, steer
    )


@dataclass(frozen=True)
class Follower(Family):
    """Keeps to the middle of the road, brakes for what it sees coming, and backs off walls.

    `pace` scales the speed that it judges safe. It steers once it is `slack` radians off its line.
    """

    name = "follower"
    pace: Annotated[float, between(0, 3)] = 1.0
    slack: Fraction = 0.04

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (*CIRCUIT_LAYOUTS, ANY_CIRCUIT)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return np.array([self.pace, self.slack], np.float32)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        for lane in range(start, stop):
            buffers.action[lane] = _action(obs, lane, parameters[_PACE], parameters[_SLACK])
