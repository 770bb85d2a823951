"""The network that stands in for a player in the thesis's section 5.3.5."""

from dataclasses import dataclass

from carrace_gym.agents.families.networks.neural import (
    DRIVING,
    SCRATCH,
    STEERING,
    run_network,
    weight_count,
)
from carrace_gym.agents.family import Family, control
from carrace_gym.jit.intrinsics import Floats, stack_floats
from carrace_gym.sim.car.actions import action_of
from carrace_gym.sim.state.blocks import LANES, Buffers

_NINE = (8, 2, 9, 3, 4, 5, 6, 0, 1)  # which inputs of `neural` it reads


@dataclass(frozen=True)
class Neural9(Family):
    """Section 5.3.5.2: without the direction of movement, and with one threshold for steering to
    either side. 77 genes."""

    name = "neural9"

    @property
    def genes(self) -> int:
        return weight_count(len(_NINE)) + 3

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        outputs = stack_floats(SCRATCH)
        limits = run_network(_NINE, buffers, start, stop, parameters, outputs)
        for lane in range(start, stop):
            slack = abs(limits[0])
            steer = control(outputs[STEERING * LANES + int(lane - start)], -slack, slack)
            drive = control(outputs[DRIVING * LANES + int(lane - start)], limits[1], limits[2])
            buffers.action[lane] = action_of(drive, steer)
