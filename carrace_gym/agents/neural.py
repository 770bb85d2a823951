"""The 10-6-2 network of the thesis's section 4.2.1."""

import math
from dataclasses import dataclass
from typing import Any

from carrace_gym.agents.family import Family
from carrace_gym.sim.actions import action_of
from carrace_gym.sim.intrinsics import Floats, fma, skip_floats, stack_floats
from carrace_gym.sim.jit import inline
from carrace_gym.sim.maths import half_turns, single, tanh
from carrace_gym.sim.observation import DIAGONAL, DISTANCE_UNIT, SPEED_UNIT, Obs
from carrace_gym.sim.state import LANES, Cockpit

INPUTS, HIDDEN, OUTPUTS = 10, 6, 2
_STEERING, _DRIVING = range(OUTPUTS)
_OUTPUT_WEIGHTS = HIDDEN * (INPUTS + 1)
_THRESHOLDS = _OUTPUT_WEIGHTS + OUTPUTS * (HIDDEN + 1)
_SCRATCH = INPUTS * LANES

_RADIANS = single(math.pi)
_DIAGONALS = single(DISTANCE_UNIT / DIAGONAL)


@inline
def _direction(seen: Any, lane: int, ahead: float, left: float) -> float:
    """The direction on the field of a vector that is given in the car's frame."""
    cos, sin = seen[Obs.HEADING_COS, lane], seen[Obs.HEADING_SIN, lane]
    return _RADIANS * half_turns(ahead * cos + left * sin, ahead * sin - left * cos)


@inline
def _inputs(seen: Any, lane: int) -> tuple[float, ...]:
    """In the thesis's order and units."""
    return (
        seen[Obs.OTHER_ANGLE, lane] * _RADIANS,
        seen[Obs.OTHER_DISTANCE, lane] * _DIAGONALS,
        _direction(
            seen, lane, seen[Obs.OTHER_HEADING_COS, lane], seen[Obs.OTHER_HEADING_SIN, lane]
        ),
        seen[Obs.WAYPOINT_ANGLE, lane] * _RADIANS,
        seen[Obs.WAYPOINT_DISTANCE, lane] * _DIAGONALS,
        seen[Obs.NEXT_ANGLE, lane] * _RADIANS,
        seen[Obs.NEXT_DISTANCE, lane] * _DIAGONALS,
        _direction(seen, lane, seen[Obs.SPEED, lane], seen[Obs.SPEED_LEFT, lane]),
        seen[Obs.HEADING, lane] * _RADIANS,
        seen[Obs.SPEED, lane] * single(SPEED_UNIT),
    )


@inline
def _layer(
    weights: Floats, inputs: Floats, fan_in: int, outputs: Floats, neurons: int, lanes: int
) -> None:
    """`inputs` and `outputs` have a row of LANES for each unit."""
    for neuron in range(neurons):
        own = skip_floats(weights, neuron * (fan_in + 1))
        for lane in range(lanes):
            total = own[fan_in]
            for unit in range(fan_in):
                total = fma(own[unit], inputs[unit * LANES + lane], total)
            outputs[neuron * LANES + lane] = tanh(total)


@inline
def _control(output: float, limits: Floats) -> int:
    # Nothing keeps the lower limit below the upper: the thesis leaves that to evolution.
    return 0 if output < limits[0] else 2 if output > limits[1] else 1


@dataclass(frozen=True)
class Neural(Family):
    """84 genes: each tanh neuron's weights and then its bias, and a low and a high threshold for
    the steering output and for the driving output."""

    name = "neural"

    @property
    def genes(self) -> int:
        return _THRESHOLDS + 2 * OUTPUTS

    @staticmethod
    def drive(cockpit: Cockpit, start: int, stop: int, parameters: Floats) -> None:
        inputs, hidden = stack_floats(_SCRATCH), stack_floats(_SCRATCH)
        outputs = stack_floats(_SCRATCH)
        for lane in range(start, stop):
            for unit, reading in enumerate(_inputs(cockpit.observation, lane)):
                inputs[unit * LANES + int(lane - start)] = reading
        lanes = int(stop - start)
        _layer(parameters, inputs, INPUTS, hidden, HIDDEN, lanes)
        _layer(skip_floats(parameters, _OUTPUT_WEIGHTS), hidden, HIDDEN, outputs, OUTPUTS, lanes)
        limits = skip_floats(parameters, _THRESHOLDS)
        for lane in range(start, stop):
            row = int(lane - start)
            steer = _control(outputs[_STEERING * LANES + row], limits)
            drive = _control(outputs[_DRIVING * LANES + row], skip_floats(limits, 2))
            cockpit.action[lane] = action_of(drive, steer)
