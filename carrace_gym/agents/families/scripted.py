"""The scripted drivers of the thesis's section 3.6, and one that drives at random."""

from dataclasses import dataclass
from typing import Any

from carrace_gym.agents.family import Family
from carrace_gym.jit.compile import inline
from carrace_gym.jit.intrinsics import Floats
from carrace_gym.jit.maths import single
from carrace_gym.sim.actions import ACTIONS, BACKWARD, COAST, FORWARD, LEFT, RIGHT, action_of
from carrace_gym.sim.layouts import ANY_CIRCUIT, LAYOUTS, Layout
from carrace_gym.sim.observation import DIAGONAL, DISTANCE_UNIT, SPEED_UNIT, Obs
from carrace_gym.sim.state import Buffers
from carrace_gym.sim.streams import uniform

CRUISING_SPEED = 7.0  # pixels a step


@inline
def _steer_to(angle: float) -> int:
    return LEFT if angle > 0 else RIGHT


@inline
def _cruise(speed: float, angle: float, limit: float) -> int:
    limit = single(limit / SPEED_UNIT)
    drive = BACKWARD if speed > limit + limit else COAST if speed > limit else FORWARD
    return action_of(drive, _steer_to(angle))


@inline
def _waiting_speed(distance: float) -> float:
    diagonals = distance * (DISTANCE_UNIT / DIAGONAL)
    if diagonals < 0.04:
        return 0.0
    return 1.0 if diagonals < 0.1 else 3.0 if diagonals < 0.2 else CRUISING_SPEED


@inline
def _beaten_to_it(obs: Any, lane: int) -> bool:
    nearer = obs[Obs.OTHER_TO_WAYPOINT, lane] < obs[Obs.WAYPOINT_DISTANCE, lane]
    return bool(nearer & (obs[Obs.OTHER_PRESENT, lane] > 0))


@dataclass(frozen=True)
class Random(Family):
    """Any of the nine actions, with equal chances."""

    name = "random"

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (*LAYOUTS.values(), ANY_CIRCUIT)

    def has_state(self, deterministic: bool) -> bool:
        return True

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        for lane in range(start, stop):
            buffers.action[lane] = int(ACTIONS * uniform(buffers.stream, lane))


@dataclass(frozen=True)
class Greedy(Family):
    """Full throttle toward the current waypoint."""

    name = "greedy"

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        for lane in range(start, stop):
            buffers.action[lane] = action_of(FORWARD, _steer_to(obs[Obs.WAYPOINT_ANGLE, lane]))


@dataclass(frozen=True)
class Sensible(Family):
    """Toward the current waypoint, at a speed that the tyres can hold."""

    name = "sensible"

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        for lane in range(start, stop):
            speed, angle = obs[Obs.SPEED, lane], obs[Obs.WAYPOINT_ANGLE, lane]
            buffers.action[lane] = _cruise(speed, angle, CRUISING_SPEED)


@dataclass(frozen=True)
class Combined(Family):
    """As `Sensible`, but waits at the next waypoint when the other car is nearer the current."""

    name = "combined"

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        for lane in range(start, stop):
            angle, limit = obs[Obs.WAYPOINT_ANGLE, lane], CRUISING_SPEED
            if _beaten_to_it(obs, lane):
                angle = obs[Obs.NEXT_ANGLE, lane]
                limit = _waiting_speed(obs[Obs.NEXT_DISTANCE, lane])
            buffers.action[lane] = _cruise(obs[Obs.SPEED, lane], angle, limit)
