"""A network that keeps the race close by changing its pace. Users' agent files hold it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.mlp import WIDEST, Mlp, preferred_action
from carrace_gym.agents.families.opponents.failings import lifted
from carrace_gym.agents.family import Genome
from carrace_gym.jit.compile import inline
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats, stack_record
from carrace_gym.jit.maths import clamp, exp
from carrace_gym.sim.car.actions import BACKWARD, FORWARD, action_of
from carrace_gym.sim.field.sensors import hide_other
from carrace_gym.sim.observation.field import ENTRIES, SPEED_UNIT, Obs
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.sim.state.streams import uniform
from carrace_gym.validation.checks import Fraction, between

# `drive` is given these, and then what `Mlp` is given.
_MARGIN, _USUAL_SPEED, _RESPONSE, _PATIENCE, _TACTICAL_SPEED, _CUSHION, _LEAN, _NETWORK = range(8)
# Its memory. _PACE is the logarithm of the factor on the usual speed that suits this opponent.
_STEPS, _LOT, _LEAD, _PACE = range(4)

_SLOWEST = 1.0  # pixels a step: it never stops to let the other car by
_BRAKING_EXCESS = 1.25
_WIDEST_PACE = 2.5
_BASE_LOADING, _LEAST_SLOPE = 0.012, 0.6  # of the coin; fitted, like the defaults below
_SETTLING_STEPS = 850  # by then it aims at its final margin

_scratch_buffers = stack_record(FIELD_LAYOUT.buffers)


@inline
def _wanted_lead(memory: NDArray[np.float32], parameters: Floats) -> float:
    # Points are easy to give to a fast driver and hard to win back, and the other way round with
    # a slow one. So it keeps a cushion until late, and loads the coin to make up for the rest.
    pace = memory[_PACE]
    late = clamp(memory[_STEPS] / _SETTLING_STEPS, 1.0) ** 2
    loading = _BASE_LOADING + parameters[_LEAN] * pace * max(pace, _LEAST_SLOPE)
    side = 1 if memory[_LOT] < loading else -1
    return float(late * side * parameters[_MARGIN] + (1 - late) * parameters[_CUSHION] * pace)


@dataclass(frozen=True)
class Matching(Mlp):
    """A network that drives under a speed limit which follows the score.

    A coin decides whether it aims to end `margin` points ahead or behind, since aiming
    at level scores would draw too many races. Each point by which it trails that aim raises the
    limit by the factor e ** `response`, and by that factor again every `patience` steps.
    """

    name = "matching"
    margin: Annotated[float, between(0, 100)] = 1.8
    usual_speed: Annotated[float, between(_SLOWEST, 20)] = 4.5
    response: Annotated[float, between(0, 10)] = 1.5
    patience: Annotated[float, between(1, 1e9)] = 400.0
    # Only with a higher limit does it heed the other car.
    tactical_speed: Annotated[float, between(0, 1e9)] = 3.0
    # Points in hand for each unit of pace, early in the race.
    cushion: Annotated[float, between(0, 100)] = 1.0
    lean: Fraction = 0.075  # how much the pace loads the coin

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.readings != FIELD_LAYOUT.name:
            raise ValueError("matching is for the open field, not for a circuit.")

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        header = [self.margin, self.usual_speed, self.response, self.patience, self.tactical_speed]
        header += [self.cushion, self.lean]
        return np.concatenate([header, super().parameters(genome, deterministic)], dtype=np.float32)

    def has_state(self, deterministic: bool) -> bool:
        return True

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        shown = _scratch_buffers()
        network = skip_floats(parameters, _NETWORK)
        values, spare = stack_floats(WIDEST), stack_floats(WIDEST)
        for lane in range(start, stop):
            obs = buffers.observation[:, lane]
            memory = buffers.memory[lane]
            if not memory[_STEPS]:
                memory[_LOT] = uniform(buffers.stream, lane) - 0.5
            memory[_STEPS] += 1
            memory[_LEAD] += obs[Obs.SCORED] - obs[Obs.OTHER_SCORED]
            urge = parameters[_RESPONSE] * (_wanted_lead(memory, parameters) - memory[_LEAD])
            memory[_PACE] = clamp(memory[_PACE] + urge / parameters[_PATIENCE], _WIDEST_PACE)
            limit = max(_SLOWEST, parameters[_USUAL_SPEED] * exp(memory[_PACE] + urge))
            if not obs[Obs.OTHER_PRESENT]:  # there is nobody to match
                limit = np.inf

            for entry in range(ENTRIES):
                shown.observation[entry, lane] = obs[entry]
            if limit < parameters[_TACTICAL_SPEED]:
                hide_other(shown, lane)  # so it goes for every waypoint, even those it will lose
            action = preferred_action(
                shown.observation, buffers.stream, lane, network, values, spare
            )

            drive, steer = divmod(action, 3)
            speed = obs[Obs.SPEED] * SPEED_UNIT
            if abs(speed) > _BRAKING_EXCESS * limit:
                drive = BACKWARD if speed > 0 else FORWARD
            buffers.action[lane] = action_of(lifted(drive, speed, limit), steer)
