"""The seven switchable behaviours of the thesis's section 5.2."""

import enum

from carrace_gym.agents.families.designed.behavior import (
    closing_speeds,
    diagonals,
    is_behind,
    loses_the_waypoint,
    pursuit,
    tanh_curve,
)
from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import Floats
from carrace_gym.jit.maths import TINY
from carrace_gym.sim.car.actions import BACKWARD, COAST, FORWARD, LEFT, RIGHT, STRAIGHT, action_of
from carrace_gym.sim.observation.field import (
    DISTANCE,
    DISTANCE_UNIT,
    NEXT,
    SIN,
    SPEED_UNIT,
    WAYPOINT,
    Obs,
)
from carrace_gym.sim.state.arrays import Observations


class Behaviour(enum.IntEnum):
    """A set of them is a number with these bits."""

    SPEED_REGULATION = 0
    REVERSING = 1
    SWITCH_COMPENSATION = 2
    TIGHT_TURNING = 3
    PREDICTION = 4
    TIME_WASTING = 5
    BLOCKING = 6


BEHAVIOURS = tuple(behaviour.name.lower() for behaviour in Behaviour)

# The genome: a, b, c and d of the speed curve, and the angle beyond which the car reverses.
REVERSE_ANGLE, GENES = 4, 5

# The thesis describes the last behaviours in words only, so these values (pixels, steps) are ours.
_TIGHT_DISTANCE, _TIGHT_SINE, _TIGHT_SPEED, _PULSE_PERIOD = 70.0, 0.6, 2.0, 4
_WASTING_DISTANCE, _WASTING_HEAD_START, _WASTING_STEPS = 60.0, 120.0, 60
_BLOCKING_RANGE, _BLOCKING_UNTIL, _BLOCKING_LEAD = 70.0, 45.0, 0.5
_AT_REST = 0.3


@inline
def _has(active: int, behaviour: Behaviour) -> bool:
    return (active >> behaviour.value) & 1 == 1


@inline
def _pixels(obs: Observations, entry: int) -> float:
    return float(obs[entry] * DISTANCE_UNIT)


@inline
def _can_afford_to_wait(obs: Observations, lead: float, steps: float) -> bool:
    gap = _pixels(obs, WAYPOINT)
    head_start = _pixels(obs, Obs.OTHER_TO_WAYPOINT.value) - gap
    in_time = lead > 0 and steps < _WASTING_STEPS and obs[Obs.OTHER_PRESENT] > 0
    return bool(in_time and gap < _WASTING_DISTANCE and head_start > _WASTING_HEAD_START)


@inline
def _is_chased(obs: Observations) -> bool:
    gap = _pixels(obs, WAYPOINT)
    behind = _pixels(obs, Obs.OTHER_TO_WAYPOINT.value) > gap > _BLOCKING_UNTIL
    close = _pixels(obs, Obs.OTHER_DISTANCE.value) < _BLOCKING_RANGE
    return behind and close and closing_speeds(obs)[1] > 0


@inline
def _blocking_line(obs: Observations) -> float:
    """How far to the left lies a point ahead of this car on the other's way to the waypoint."""
    gap = obs[Obs.WAYPOINT_DISTANCE]
    share = _BLOCKING_LEAD * gap / (obs[Obs.OTHER_TO_WAYPOINT] + TINY)
    other = obs[Obs.OTHER_DISTANCE] * obs[Obs.OTHER_SIN]
    return float(share * other + (1 - share) * gap * obs[Obs.WAYPOINT_SIN])


@routine
def act(
    obs: Observations, genes: Floats, active: int, limit: float, lead: float, steps: float
) -> int:
    """`limit` is the speed without regulation, and `steps` the age of the current waypoint."""
    speed = obs[Obs.SPEED] * SPEED_UNIT
    if _has(active, Behaviour.TIME_WASTING) and _can_afford_to_wait(obs, lead, steps):
        brake = BACKWARD if speed > 0 else FORWARD
        return action_of(brake if abs(speed) > _AT_REST else COAST, STRAIGHT)

    yields = _has(active, Behaviour.PREDICTION) and loses_the_waypoint(obs)
    goal = NEXT if yields else WAYPOINT
    wanted = limit
    if _has(active, Behaviour.SPEED_REGULATION):
        wanted = tanh_curve(diagonals(obs, goal), genes)
    behind = is_behind(obs, goal, genes[REVERSE_ANGLE])
    if _has(active, Behaviour.REVERSING) and behind:
        wanted = -wanted

    left = obs[goal + SIN]
    if _has(active, Behaviour.BLOCKING) and not yields and _is_chased(obs):
        left = _blocking_line(obs)
    drive, steer = divmod(pursuit(speed, wanted, left), 3)
    if not _has(active, Behaviour.SWITCH_COMPENSATION):
        steer = LEFT if left > 0 else RIGHT

    tight = _pixels(obs, goal + DISTANCE) < _TIGHT_DISTANCE and abs(left) > _TIGHT_SINE
    speeding_up = abs(speed) > _TIGHT_SPEED and (drive == FORWARD) == (speed > 0)
    if _has(active, Behaviour.TIGHT_TURNING) and tight and speeding_up and steps % _PULSE_PERIOD:
        drive = COAST
    return action_of(drive, steer)
