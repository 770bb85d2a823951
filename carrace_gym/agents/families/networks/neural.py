"""The thesis's small network, of 10, 6 and 2 units."""

import math
from dataclasses import dataclass
from typing import TypeAlias

from carrace_gym.agents.family import Family, control
from carrace_gym.jit.compile import inline
from carrace_gym.jit.intrinsics import Floats, fma, skip_floats, stack_floats
from carrace_gym.jit.maths import half_turns, single, tanh
from carrace_gym.sim.car.actions import action_of
from carrace_gym.sim.observation.field import DIAGONAL, DISTANCE_UNIT, SPEED_UNIT, Obs
from carrace_gym.sim.state.arrays import SensorRows
from carrace_gym.sim.state.blocks import LANES, Buffers

Units: TypeAlias = tuple[int, ...]

INPUTS, HIDDEN, OUTPUTS = 10, 6, 2
_STEERING, _DRIVING = range(OUTPUTS)
_TEN = tuple(range(INPUTS))  # which of `_inputs` it reads
_HIDDEN_UNITS = tuple(range(HIDDEN))
_SCRATCH = INPUTS * LANES

_RADIANS = single(math.pi)
_DIAGONALS = single(DISTANCE_UNIT / DIAGONAL)


@inline
def _direction(obs: SensorRows, lane: int, ahead: float, left: float) -> float:
    """The direction on the field of a vector that is given in the car's frame."""
    cos, sin = obs[Obs.HEADING_COS, lane], obs[Obs.HEADING_SIN, lane]
    return _RADIANS * half_turns(ahead * cos + left * sin, ahead * sin - left * cos)


@inline
def _inputs(obs: SensorRows, lane: int) -> tuple[float, ...]:
    """The network's inputs, in the thesis's order and units."""
    return (
        obs[Obs.OTHER_ANGLE, lane] * _RADIANS,
        obs[Obs.OTHER_DISTANCE, lane] * _DIAGONALS,
        _direction(obs, lane, obs[Obs.OTHER_HEADING_COS, lane], obs[Obs.OTHER_HEADING_SIN, lane]),
        obs[Obs.WAYPOINT_ANGLE, lane] * _RADIANS,
        obs[Obs.WAYPOINT_DISTANCE, lane] * _DIAGONALS,
        obs[Obs.NEXT_ANGLE, lane] * _RADIANS,
        obs[Obs.NEXT_DISTANCE, lane] * _DIAGONALS,
        _direction(obs, lane, obs[Obs.SPEED, lane], obs[Obs.SPEED_LEFT, lane]),
        obs[Obs.HEADING, lane] * _RADIANS,
        obs[Obs.SPEED, lane] * single(SPEED_UNIT),
    )


@inline
def _layer(
    weights: Floats, inputs: Floats, units: Units, outputs: Floats, neurons: int, lanes: int
) -> None:
    """`inputs` has a row of LANES for each of the `units`, and `outputs` for each neuron."""
    fan_in = len(units)  # a tuple's length is a constant, so the loop over lanes vectorises
    for neuron in range(neurons):
        own = skip_floats(weights, neuron * (fan_in + 1))
        for lane in range(lanes):
            total = own[fan_in]
            for unit in range(fan_in):
                total = fma(own[unit], inputs[unit * LANES + lane], total)
            outputs[neuron * LANES + lane] = tanh(total)


@inline
def drive_by_network(
    readings: Units, buffers: Buffers, start: int, stop: int, weights: Floats
) -> None:
    """After the weights come a low and a high threshold for steering, and then two for driving."""
    inputs, hidden, outputs = stack_floats(_SCRATCH), stack_floats(_SCRATCH), stack_floats(_SCRATCH)
    fan_in = len(readings)
    for lane in range(start, stop):
        all_readings = _inputs(buffers.observation, lane)
        for unit in range(fan_in):
            inputs[unit * LANES + int(lane - start)] = all_readings[readings[unit]]
    lanes = int(stop - start)
    output_weights = skip_floats(weights, HIDDEN * (fan_in + 1))
    _layer(weights, inputs, readings, hidden, HIDDEN, lanes)
    _layer(output_weights, hidden, _HIDDEN_UNITS, outputs, OUTPUTS, lanes)
    limits = skip_floats(output_weights, OUTPUTS * (HIDDEN + 1))
    for lane in range(start, stop):
        steer = control(outputs[_STEERING * LANES + int(lane - start)], limits[0], limits[1])
        drive = control(outputs[_DRIVING * LANES + int(lane - start)], limits[2], limits[3])
        buffers.action[lane] = action_of(drive, steer)


def weight_count(inputs: int) -> int:
    return HIDDEN * (inputs + 1) + OUTPUTS * (HIDDEN + 1)


@dataclass(frozen=True)
class Neural(Family):
    """Section 4.2.1. 84 genes: each tanh neuron's weights and then its bias, and a low and a high
    threshold for the steering output and for the driving output. Nothing keeps them in order."""

    name = "neural"

    @property
    def genes(self) -> int:
        return weight_count(len(_TEN)) + 4

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        drive_by_network(_TEN, buffers, start, stop, parameters)
