"""The behaviour-based controller of the thesis's section 4.2.2."""

import dataclasses
import enum
import math

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.designed.scripted import CRUISING_SPEED
from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.compile import inline
from carrace_gym.jit.intrinsics import Floats, skip_floats
from carrace_gym.jit.maths import TINY, exp, log, single, tanh
from carrace_gym.sim.car.actions import BACKWARD, FORWARD, LEFT, RIGHT, action_of
from carrace_gym.sim.observation.field import (
    ANGLE,
    COS,
    DIAGONAL,
    DISTANCE,
    DISTANCE_UNIT,
    NEXT,
    OTHER,
    SIN,
    SPEED_UNIT,
    WAYPOINT,
    Obs,
)
from carrace_gym.sim.state.arrays import SensorRows
from carrace_gym.sim.state.blocks import Buffers


class Gene(enum.IntEnum):
    """The genes' places. Distances are diagonals, speeds pixels a step, and angles radians."""

    OTHER_CHARGE = 0
    OTHER_POWER = 1
    WAYPOINT_CHARGE = 2
    WAYPOINT_POWER = 3
    NEXT_CHARGE = 4
    NEXT_POWER = 5
    SPEED_A = 6
    SPEED_B = 7
    SPEED_C = 8
    SPEED_D = 9
    REVERSE_ANGLE = 10
    ALIGN_DISTANCE = 11
    ALIGN_ANGLE = 12
    ALIGN_SPEED = 13


_SCALES = {
    Gene.SPEED_A: 4,
    Gene.SPEED_B: 4,
    Gene.SPEED_D: 4,
    Gene.REVERSE_ANGLE: 2,
    Gene.ALIGN_DISTANCE: 0.05,
    Gene.ALIGN_ANGLE: 2,
    Gene.ALIGN_SPEED: 4,
}
# `drive` is given the switches, in the order of the fields of `Behavior`, and then the genes.
_PREDICTION, _FORCE_FIELD, _SPEED_REGULATION, _REVERSING, _ALIGNMENT, _WHOLE, _GENES = range(7)


@inline
def diagonals(obs: SensorRows, lane: int, point: int) -> float:
    return single(obs[point + DISTANCE, lane] * single(DISTANCE_UNIT / DIAGONAL))


@inline
def closing_speeds(obs: SensorRows, lane: int) -> tuple[float, float]:
    """How fast this car and the other are nearing the current waypoint."""
    gap, apart = obs[Obs.WAYPOINT_DISTANCE, lane], obs[Obs.OTHER_DISTANCE, lane]
    cos, sin = obs[Obs.WAYPOINT_COS, lane], obs[Obs.WAYPOINT_SIN, lane]
    ahead = gap * cos - apart * obs[Obs.OTHER_COS, lane]
    left = gap * sin - apart * obs[Obs.OTHER_SIN, lane]
    towards = obs[Obs.OTHER_SPEED_AHEAD, lane] * ahead + obs[Obs.OTHER_SPEED_LEFT, lane] * left
    closing = obs[Obs.SPEED, lane] * cos + obs[Obs.SPEED_LEFT, lane] * sin
    return closing, towards / (obs[Obs.OTHER_TO_WAYPOINT, lane] + TINY)


@inline
def loses_the_waypoint(obs: SensorRows, lane: int) -> bool:
    """Whether the other car is nearer, and also sooner there at the present closing speeds."""
    gap, other_gap = obs[Obs.WAYPOINT_DISTANCE, lane], obs[Obs.OTHER_TO_WAYPOINT, lane]
    if not obs[Obs.OTHER_PRESENT, lane] or gap < other_gap:
        return False
    closing, other_closing = closing_speeds(obs, lane)
    return not (closing > 0 and gap * other_closing < other_gap * closing)


@inline
def pursuit(speed: float, wanted: float, left: float) -> int:
    """The action that makes for a signed speed, and for the left if `left` is positive."""
    # While the car still rolls the other way, the wheel works the other way round.
    steer = LEFT if (left > 0) != (speed * wanted < 0) else RIGHT
    return action_of(FORWARD if speed < wanted else BACKWARD, steer)


@inline
def _pull_to_the_left(obs: SensorRows, lane: int, point: int, charge: float, power: float) -> float:
    """Equation 4.1. The car is a positive charge, so a negative one attracts it."""
    strength = exp(power * log(diagonals(obs, lane, point) + TINY))
    return float(-charge * strength * obs[point + SIN, lane])


@inline
def _field_to_the_left(obs: SensorRows, lane: int, goal: int, genes: Floats) -> float:
    return (
        _pull_to_the_left(
            obs, lane, OTHER, genes[Gene.OTHER_CHARGE.value], genes[Gene.OTHER_POWER.value]
        )
        + _pull_to_the_left(
            obs, lane, goal, genes[Gene.WAYPOINT_CHARGE.value], genes[Gene.WAYPOINT_POWER.value]
        )
        + _pull_to_the_left(
            obs, lane, NEXT, genes[Gene.NEXT_CHARGE.value], genes[Gene.NEXT_POWER.value]
        )
    )


@inline
def tanh_curve(x: float, curve: Floats) -> float:
    """Equations 4.2, 6.1 and 6.3."""
    a, b, c, d = curve[0], curve[1], curve[2], curve[3]
    return float(a * tanh(b * x + c) + d)


@inline
def is_behind(obs: SensorRows, lane: int, goal: int, angle: float) -> bool:
    return bool(abs(obs[goal + ANGLE, lane]) * math.pi > angle)


@inline
def _about_to_pass(obs: SensorRows, lane: int, speed: float, genes: Floats) -> bool:
    return bool(
        diagonals(obs, lane, WAYPOINT) < genes[Gene.ALIGN_DISTANCE.value]
        and abs(obs[NEXT + ANGLE, lane]) * math.pi < genes[Gene.ALIGN_ANGLE.value]
        and speed > genes[Gene.ALIGN_SPEED.value]
        and (obs[NEXT + COS, lane] != 0 or obs[NEXT + SIN, lane] != 0)  # it can be seen
    )


@dataclasses.dataclass(frozen=True)
class Behavior(Family):
    """14 genes, named by `Gene`. The parts can be switched off, as in the thesis's table 4.7.

    With `whole_speed`, the car's speed includes its skid. Without, it is the speed along the nose.
    """

    name = "behavior"
    prediction: bool = True
    force_field: bool = True
    speed_regulation: bool = True
    reversing: bool = True
    alignment: bool = True
    whole_speed: bool = True

    @property
    def genes(self) -> int:
        return len(Gene)

    def gene_scales(self) -> NDArray[np.float64]:
        return np.array([_SCALES.get(gene, 1) for gene in Gene], np.float64)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return np.concatenate([dataclasses.astuple(self), genome], dtype=np.float32)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        genes = skip_floats(parameters, _GENES)
        for lane in range(start, stop):
            speed = obs[Obs.SPEED, lane] * SPEED_UNIT
            if parameters[_WHOLE]:
                skid = obs[Obs.SPEED_LEFT, lane] * SPEED_UNIT
                speed = math.copysign(math.sqrt(speed * speed + skid * skid), speed)
            goal = NEXT if parameters[_PREDICTION] and loses_the_waypoint(obs, lane) else WAYPOINT
            behind = is_behind(obs, lane, goal, genes[Gene.REVERSE_ANGLE.value])
            reverses = parameters[_REVERSING] != 0 and behind

            wanted = CRUISING_SPEED
            if parameters[_SPEED_REGULATION]:
                curve = skip_floats(genes, Gene.SPEED_A.value)
                wanted = tanh_curve(diagonals(obs, lane, goal), curve)
            wanted = -wanted if reverses else wanted

            aligns = parameters[_ALIGNMENT] != 0 and goal == WAYPOINT and not reverses
            if aligns and _about_to_pass(obs, lane, speed, genes):
                left = obs[NEXT + SIN, lane]
            elif parameters[_FORCE_FIELD]:
                left = _field_to_the_left(obs, lane, goal, genes)
            else:
                left = obs[goal + SIN, lane]
            buffers.action[lane] = pursuit(speed, wanted, left)
