"""The heuristic stand-ins for players of the thesis's section 5.3.5."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.designed.behavior import loses_the_waypoint
from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.intrinsics import Floats
from carrace_gym.sim.car.actions import BACKWARD, COAST, FORWARD, LEFT, RIGHT, STRAIGHT, action_of
from carrace_gym.sim.observation.field import (
    ANGLE,
    DISTANCE,
    DISTANCE_UNIT,
    NEXT,
    SPEED_UNIT,
    WAYPOINT,
    Obs,
)
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.validation.checks import between

# `drive` is given these; the last three are the genes.
_PREDICTION, _STOPPING, _LIMIT, _TOLERANCE, _STEERING_ANGLE = range(5)
# The thesis gives no values for the stopping mechanism.
_STOPPING_DISTANCE, _STOPPING_SPEED = 60.0, 3.0


@dataclass(frozen=True)
class Heuristic(Family):
    """3 genes: a speed limit, how far from it the car coasts, and the angle at which it steers."""

    name = "heuristic"
    genes = 3
    prediction: bool = False
    stopping: bool = False  # whether it slows down near its goal
    speed_limit: Annotated[float, between(0, 20)] | None = None  # in place of the first gene
    tolerance: Annotated[float, between(0, 20)] | None = None  # in place of the second

    def gene_scales(self) -> NDArray[np.float64]:
        return np.array([4, 1, 0.3])

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        limit, tolerance, angle = np.abs(genome)
        tolerance = tolerance if self.tolerance is None else self.tolerance
        limit = limit if self.speed_limit is None else self.speed_limit
        return np.array([self.prediction, self.stopping, limit, tolerance, angle], np.float32)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        for lane in range(start, stop):
            obs = buffers.observation[:, lane]
            goal = NEXT if parameters[_PREDICTION] and loses_the_waypoint(obs) else WAYPOINT
            near = obs[goal + DISTANCE] * DISTANCE_UNIT < _STOPPING_DISTANCE
            limit = _STOPPING_SPEED if parameters[_STOPPING] and near else parameters[_LIMIT]
            excess = obs[Obs.SPEED] * SPEED_UNIT - limit
            tolerance = parameters[_TOLERANCE]
            drive = FORWARD if excess < -tolerance else BACKWARD if excess > tolerance else COAST
            angle = obs[goal + ANGLE] * math.pi
            slack = parameters[_STEERING_ANGLE]
            steer = LEFT if angle > slack else RIGHT if angle < -slack else STRAIGHT
            buffers.action[lane] = action_of(drive, steer)
