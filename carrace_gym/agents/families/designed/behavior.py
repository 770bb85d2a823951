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
from carrace_gym.sim.state.arrays import Observations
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
def diagonals(obs: Observations, point: int) -> float:
    return single(obs[point + DISTANCE] * single(DISTANCE_UNIT / DIAGONAL))


@inline
def closing_speeds(obs: Observations) -> tuple[float, float]:
    """How fast this car and the other are nearing the current waypoint."""
    gap, apart = obs[Obs.WAYPOINT_DISTANCE], obs[Obs.OTHER_DISTANCE]
    cos, sin = obs[Obs.WAYPOINT_COS], obs[Obs.WAYPOINT_SIN]
    ahead = gap * cos - apart * obs[Obs.OTHER_COS]
    left = gap * sin - apart * obs[Obs.OTHER_SIN]
    towards = obs[Obs.OTHER_SPEED_AHEAD] * ahead + obs[Obs.OTHER_SPEED_LEFT] * left
    closing = obs[Obs.SPEED] * cos + obs[Obs.SPEED_LEFT] * sin
    return closing, towards / (obs[Obs.OTHER_TO_WAYPOINT] + TINY)


@inline
def loses_the_waypoint(obs: Observations) -> bool:
    """Whether the other car is nearer, and also sooner there at the present closing speeds."""
    gap, other_gap = obs[Obs.WAYPOINT_DISTANCE], obs[Obs.OTHER_TO_WAYPOINT]
    if not obs[Obs.OTHER_PRESENT] or gap < other_gap:
        return False
    closing, other_closing = closing_speeds(obs)
    return not (closing > 0 and gap * other_closing < other_gap * closing)


@inline
def pursuit(speed: float, wanted: float, left: float) -> int:
    """The action that makes for a signed speed, and for the left if `left` is positive."""
    # While the car still rolls the other way, the wheel works the other way round.
    steer = LEFT if (left > 0) != (speed * wanted < 0) else RIGHT
    return action_of(FORWARD if speed < wanted else BACKWARD, steer)


@inline
def _pull_to_the_left(obs: Observations, point: int, genes: Floats, first: Gene) -> float:
    """Equation 4.1. The car is a positive charge, so a negative one attracts it."""
    charge, power = genes[first.value], genes[first.value + 1]
    strength = exp(power * log(diagonals(obs, point) + TINY))
    return float(-charge * strength * obs[point + SIN])


@inline
def _field_to_the_left(obs: Observations, goal: int, genes: Floats) -> float:
    return (
        _pull_to_the_left(obs, OTHER, genes, Gene.OTHER_CHARGE)
        + _pull_to_the_left(obs, goal, genes, Gene.WAYPOINT_CHARGE)
        + _pull_to_the_left(obs, NEXT, genes, Gene.NEXT_CHARGE)
    )


@inline
def tanh_curve(x: float, curve: Floats) -> float:
    """Equations 4.2, 6.1 and 6.3."""
    a, b, c, d = curve[0], curve[1], curve[2], curve[3]
    return float(a * tanh(b * x + c) + d)


@inline
def is_behind(obs: Observations, goal: int, angle: float) -> bool:
    return bool(abs(obs[goal + ANGLE]) * math.pi > angle)


@inline
def is_next_in_sight(obs: Observations) -> bool:
    return bool(obs[NEXT + COS] != 0 or obs[NEXT + SIN] != 0)


@inline
def _about_to_pass(obs: Observations, speed: float, genes: Floats) -> bool:
    return bool(
        diagonals(obs, WAYPOINT) < genes[Gene.ALIGN_DISTANCE.value]
        and abs(obs[NEXT + ANGLE]) * math.pi < genes[Gene.ALIGN_ANGLE.value]
        and speed > genes[Gene.ALIGN_SPEED.value]
        and is_next_in_sight(obs)
    )


@dataclasses.dataclass(frozen=True)
class Behavior(Family):
    """14 genes, named by `Gene`. The parts can be switched off, as in the thesis's table 4.7.

    With `whole_speed`, the car's speed includes its skid. Without, it is the speed along the nose.
    """

    name = "behavior"
    genes = len(Gene)
    prediction: bool = True
    force_field: bool = True
    speed_regulation: bool = True
    reversing: bool = True
    alignment: bool = True
    whole_speed: bool = True

    def gene_scales(self) -> NDArray[np.float64]:
        return np.array([_SCALES.get(gene, 1) for gene in Gene], np.float64)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return np.concatenate([dataclasses.astuple(self), genome], dtype=np.float32)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        genes = skip_floats(parameters, _GENES)
        for lane in range(start, stop):
            obs = buffers.observation[:, lane]
            speed = obs[Obs.SPEED] * SPEED_UNIT
            if parameters[_WHOLE]:
                skid = obs[Obs.SPEED_LEFT] * SPEED_UNIT
                speed = math.copysign(math.sqrt(speed * speed + skid * skid), speed)
            goal = NEXT if parameters[_PREDICTION] and loses_the_waypoint(obs) else WAYPOINT
            behind = is_behind(obs, goal, genes[Gene.REVERSE_ANGLE.value])
            reverses = parameters[_REVERSING] != 0 and behind

            wanted = CRUISING_SPEED
            if parameters[_SPEED_REGULATION]:
                curve = skip_floats(genes, Gene.SPEED_A.value)
                wanted = tanh_curve(diagonals(obs, goal), curve)
            wanted = -wanted if reverses else wanted

            aligns = parameters[_ALIGNMENT] != 0 and goal == WAYPOINT and not reverses
            if aligns and _about_to_pass(obs, speed, genes):
                left = obs[NEXT + SIN]
            elif parameters[_FORCE_FIELD]:
                left = _field_to_the_left(obs, goal, genes)
            else:
                left = obs[goal + SIN]
            buffers.action[lane] = pursuit(speed, wanted, left)
