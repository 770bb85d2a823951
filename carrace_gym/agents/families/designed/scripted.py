"""The scripted drivers of the thesis's section 3.6, and two that do not race at all."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from carrace_gym.agents.family import Family
from carrace_gym.agents.function_family import FunctionFamily
from carrace_gym.jit.intrinsics import Floats
from carrace_gym.sim.car.actions import ACTIONS, BACKWARD, COAST, FORWARD, LEFT, RIGHT, STRAIGHT
from carrace_gym.sim.observation.field import SPEED_UNIT
from carrace_gym.sim.observation.layouts import ANY_CIRCUIT, USUAL_LAYOUTS
from carrace_gym.sim.observation.readings import Readings
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.sim.state.streams import uniform
from carrace_gym.validation.checks import between

CRUISING_SPEED = 7.0  # pixels a step


def _steer_to(angle: float) -> int:
    return LEFT if angle > 0 else RIGHT


def _cruise(speed: float, angle: float, limit: float) -> int:
    # A speed is sensed as float32, so a car that is exactly at its limit must find it so.
    limit = np.float64(np.float32(limit / SPEED_UNIT)) * SPEED_UNIT
    drive = BACKWARD if speed > 2 * limit else COAST if speed > limit else FORWARD
    return 3 * drive + _steer_to(angle)


def greedy(seen: Readings) -> int:
    return 3 * FORWARD + _steer_to(seen.waypoint_angle)


def sensible(seen: Readings) -> int:
    return _cruise(seen.speed, seen.waypoint_angle, CRUISING_SPEED)


def waiting(seen: Readings) -> int:
    """To the next waypoint, and stop there."""
    gap = seen.next_distance
    limit = 0.0 if gap < 0.04 else 1.0 if gap < 0.1 else 3.0 if gap < 0.2 else CRUISING_SPEED
    return _cruise(seen.speed, seen.next_angle, limit)


def combined(seen: Readings) -> int:
    is_beaten = seen.other_present and seen.other_to_waypoint < seen.waypoint_distance
    return waiting(seen) if is_beaten else sensible(seen)


def aimless(seen: Readings, speed: float, steer: int) -> int:
    pedal = FORWARD if speed > 0 else BACKWARD
    return 3 * (pedal if abs(seen.speed) < abs(speed) else COAST) + STRAIGHT + int(steer)


@dataclass(frozen=True)
class Aimless(FunctionFamily):
    """Holds a speed, backward if negative, and a steering, where -1 is left. By default parked."""

    name = "aimless"
    layouts = (*USUAL_LAYOUTS, ANY_CIRCUIT)
    function = staticmethod(aimless)
    speed: Annotated[float, between(-40, 40)] = 0.0
    steer: Annotated[int, between(-1, 1)] = 0


@dataclass(frozen=True)
class Random(Family):
    """Any of the nine actions, with equal chances."""

    name = "random"
    layouts = (*USUAL_LAYOUTS, ANY_CIRCUIT)

    def has_state(self, deterministic: bool) -> bool:
        return True

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        for lane in range(start, stop):
            buffers.action[lane] = int(ACTIONS * uniform(buffers.stream, lane))


@dataclass(frozen=True)
class Greedy(FunctionFamily):
    """Full throttle toward the current waypoint."""

    name = "greedy"
    function = staticmethod(greedy)


@dataclass(frozen=True)
class Sensible(FunctionFamily):
    """Toward the current waypoint, at a speed that the tyres can hold."""

    name = "sensible"
    function = staticmethod(sensible)


@dataclass(frozen=True)
class Combined(FunctionFamily):
    """As `Sensible`, but waits at the next waypoint when the other car is nearer the current."""

    name = "combined"
    function = staticmethod(combined)
