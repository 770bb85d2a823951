"""What a lack of skill does to a driver in the open field. A skill runs from 0 to 1.

The driver always tries to win. A novice reacts late, holds keys too long, lifts off early,
misjudges where the waypoint is, and chases waypoints that the other car will reach first.
"""

import math
from typing import Any

from carrace_gym.agents.families.networks.symmetry import FEATURES, is_mirrored, symmetric_view
from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import Floats, put_floats, skip_floats, stack_record
from carrace_gym.jit.maths import TINY, clamp, half_turns, length, single
from carrace_gym.sim.car.actions import (
    BACKWARD,
    COAST,
    FORWARD,
    MIRRORED_ACTIONS,
    STRAIGHT,
    action_of,
)
from carrace_gym.sim.car.human_limits import limited
from carrace_gym.sim.field.sensors import hide_other
from carrace_gym.sim.observation.field import DISTANCE_UNIT, ENTRIES, SPEED_UNIT, Obs
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import CONTROL_STATE
from carrace_gym.sim.state.streams import Streams, normal_pair, uniform

# Those of a novice. All fall to nothing at the skill of 1.
_LONGEST_DELAY, _LONGEST_HOLD = 6, 4  # steps
_MISJUDGEMENT = 30.0 / DISTANCE_UNIT  # the deviation of where it takes the waypoint to be
_PERSISTENCE = 0.975  # of that error, from step to step
_FRESH_ERROR = math.sqrt(1 - _PERSISTENCE**2)
_TIMID_SPEED, _BOLDNESS = 3.2, 18.0  # it lifts off at the first, plus the second times its skill
_HEEDLESS, _HEEDFUL = 0.3, 0.85  # skills that never, and always, take the other car into account
_FLAWED = 0.86  # above this skill, ever more waypoints are driven with no mistake at all
_IN_THE_WAY = 35.0 / DISTANCE_UNIT  # anyone notices a car this near

# Its memory begins with that of `human_limits`. Each choice is a pedal and a wheel, from -1 to 1.
_CHOICES = 2 * CONTROL_STATE
_PEDAL = _CHOICES + 2 * (_LONGEST_DELAY + 1)
_WHEEL, _ERROR_X, _ERROR_Y, _HEED, SLOTS = range(_PEDAL + 1, _PEDAL + 6)
INPUTS = FEATURES + 12

_scratch_buffers = stack_record(FIELD_LAYOUT.buffers)


@inline
def _delay(skill: float) -> int:
    return int(_LONGEST_DELAY * (1 - skill) + 0.5)


@inline
def _misplace_waypoint(obs: Observations, x: float, y: float) -> None:
    cos, sin = obs[Obs.HEADING_COS], obs[Obs.HEADING_SIN]
    ahead = obs[Obs.WAYPOINT_DISTANCE] * obs[Obs.WAYPOINT_COS] + single(x * cos + y * sin)
    left = obs[Obs.WAYPOINT_DISTANCE] * obs[Obs.WAYPOINT_SIN] + single(x * sin - y * cos)
    gap = length(ahead, left) + TINY
    obs[Obs.WAYPOINT_DISTANCE] = gap
    obs[Obs.WAYPOINT_ANGLE] = half_turns(ahead, left)
    obs[Obs.WAYPOINT_COS], obs[Obs.WAYPOINT_SIN] = ahead / gap, left / gap


@inline
def _own_keys(memory: Any, skill: float, side: float) -> tuple[float, ...]:
    """What a driver knows of its hands: the keys that are down, and those that are on their way."""
    pedals = wheels = single(0)
    for age in range(_delay(skill)):
        pedals += memory[_CHOICES + 2 * age] * single(1 / 3)
        wheels += memory[_CHOICES + 2 * age + 1] * single(1 / 3)
    pedal = memory[_CHOICES]
    wheel = memory[_CHOICES + 1]
    return (
        memory[_PEDAL],
        abs(memory[_PEDAL]),
        side * memory[_WHEEL],
        abs(memory[_WHEEL]),
        pedal,
        abs(pedal),
        side * wheel,
        abs(wheel),
        pedals,
        side * wheels,
    )


@routine
def perceive(
    obs: Observations,
    lane: int,
    memory: Any,
    streams: Streams,
    skill: float,
    inputs: Floats,
    stride: int,
) -> bool:
    """Write the network's input i to `inputs[i * stride]`. Returns whether they are mirrored."""
    if not memory[_HEED] or obs[Obs.SCORED] or obs[Obs.OTHER_SCORED]:
        memory[_HEED] = _HEEDLESS + (_HEEDFUL - _HEEDLESS) * uniform(streams, lane)
    x, y = normal_pair(streams, lane)
    memory[_ERROR_X] = _PERSISTENCE * memory[_ERROR_X] + _FRESH_ERROR * x
    memory[_ERROR_Y] = _PERSISTENCE * memory[_ERROR_Y] + _FRESH_ERROR * y

    scratch = _scratch_buffers()
    seen = scratch.observation
    for entry in range(ENTRIES):
        seen[entry, 0] = obs[entry]
    if skill < memory[_HEED] and obs[Obs.OTHER_DISTANCE] > _IN_THE_WAY:
        hide_other(scratch, 0)
    size = _MISJUDGEMENT * (1 - skill)
    _misplace_waypoint(seen[:, 0], size * memory[_ERROR_X], size * memory[_ERROR_Y])

    symmetric_view(seen, 0, inputs, stride)
    mirrored = is_mirrored(seen, 0)
    side = single(-1) if mirrored else single(1)
    levels = single(3 * skill - 1.5), single(clamp(6 * skill - 4.5, 1.0))
    own = (*levels, *_own_keys(memory, skill, side))
    put_floats(skip_floats(inputs, FEATURES * stride), stride, own, single(1))
    return mirrored


@inline
def is_flawless(memory: Any, skill: float) -> bool:
    """Whether it drives to this waypoint as the best network would. It follows `perceive`."""
    lot = (memory[_HEED] - _HEEDLESS) / (_HEEDFUL - _HEEDLESS)
    return bool(skill >= min(_FLAWED + (1 - _FLAWED) * lot, 1.0))


@inline
def lifted(drive: int, speed: float, limit: float) -> int:
    """The pedal, unless it would add to a speed that is over the limit, either way."""
    return COAST if abs(speed) > limit and drive == (FORWARD if speed > 0 else BACKWARD) else drive


@routine
def press(obs: Observations, memory: Any, skill: float, choice: int, mirrored: bool) -> int:
    """The key that is down now, once the driver has made this choice."""
    drive, steer = divmod(MIRRORED_ACTIONS[choice] if mirrored else choice, 3)
    drive = lifted(drive, obs[Obs.SPEED] * SPEED_UNIT, _TIMID_SPEED + _BOLDNESS * skill)
    for slot in range(_PEDAL - 1, _CHOICES + 1, -1):
        memory[slot] = memory[slot - 2]
    memory[_CHOICES], memory[_CHOICES + 1] = drive - COAST, steer - STRAIGHT

    # The delay changes with the skill, so it is taken here and not by `limited`.
    at = _CHOICES + 2 * _delay(skill)
    hold = int(1.5 + (_LONGEST_HOLD - 1) * (1 - skill))
    arrived = action_of(COAST + int(memory[at]), STRAIGHT + int(memory[at + 1]))
    key = limited(memory, arrived, 0, hold, hold)
    memory[_PEDAL] = key // 3 - COAST
    memory[_WHEEL] = key % 3 - STRAIGHT
    return key
