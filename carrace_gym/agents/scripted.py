"""The scripted drivers of the thesis's section 3.6, and one that drives at random."""

from dataclasses import dataclass
from typing import Any

from carrace_gym.agents.family import Family
from carrace_gym.sim.actions import ACTIONS, BACKWARD, COAST, FORWARD, LEFT, RIGHT, action_of
from carrace_gym.sim.intrinsics import Floats
from carrace_gym.sim.jit import inline
from carrace_gym.sim.layouts import LAYOUTS, Layout
from carrace_gym.sim.maths import single
from carrace_gym.sim.observation import DIAGONAL, DISTANCE_UNIT, SPEED_UNIT, Obs
from carrace_gym.sim.state import Cockpit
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
def _beaten_to_it(seen: Any, lane: int) -> bool:
    nearer = seen[Obs.OTHER_TO_WAYPOINT, lane] < seen[Obs.WAYPOINT_DISTANCE, lane]
    return bool(nearer & (seen[Obs.OTHER_PRESENT, lane] > 0))


@dataclass(frozen=True)
class Random(Family):
    """Any of the nine actions, with equal chances."""

    name = "random"

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return tuple(LAYOUTS.values())

    def has_state(self, deterministic: bool) -> bool:
        return True

    @staticmethod
    def drive(cockpit: Cockpit, start: int, stop: int, parameters: Floats) -> None:
        for lane in range(start, stop):
            cockpit.action[lane] = int(ACTIONS * uniform(cockpit.stream, lane))


@dataclass(frozen=True)
class Greedy(Family):
    """Full throttle toward the current waypoint."""

    name = "greedy"

    @staticmethod
    def drive(cockpit: Cockpit, start: int, stop: int, parameters: Floats) -> None:
        seen = cockpit.observation
        for lane in range(start, stop):
            cockpit.action[lane] = action_of(FORWARD, _steer_to(seen[Obs.WAYPOINT_ANGLE, lane]))


@dataclass(frozen=True)
class Sensible(Family):
    """Toward the current waypoint, at a speed that the tyres can hold."""

    name = "sensible"

    @staticmethod
    def drive(cockpit: Cockpit, start: int, stop: int, parameters: Floats) -> None:
        seen = cockpit.observation
        for lane in range(start, stop):
            speed, angle = seen[Obs.SPEED, lane], seen[Obs.WAYPOINT_ANGLE, lane]
            cockpit.action[lane] = _cruise(speed, angle, CRUISING_SPEED)


@dataclass(frozen=True)
class Combined(Family):
    """As `Sensible`, but waits at the next waypoint when the other car is nearer the current."""

    name = "combined"

    @staticmethod
    def drive(cockpit: Cockpit, start: int, stop: int, parameters: Floats) -> None:
        seen = cockpit.observation
        for lane in range(start, stop):
            angle, limit = seen[Obs.WAYPOINT_ANGLE, lane], CRUISING_SPEED
            if _beaten_to_it(seen, lane):
                angle = seen[Obs.NEXT_ANGLE, lane]
                limit = _waiting_speed(seen[Obs.NEXT_DISTANCE, lane])
            cockpit.action[lane] = _cruise(seen[Obs.SPEED, lane], angle, limit)
