"""A network that drives, and `tactical`'s rule for when to leave a waypoint to the other car."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.designed.tactical import YIELDING_GENES, yields
from carrace_gym.agents.families.networks.mlp import Mlp, Widths
from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.compile import routine
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.sim.observation.field import NEXT, WAYPOINT
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT, Layout
from carrace_gym.sim.state.blocks import LANES, Buffers

_POINT = NEXT - WAYPOINT  # entries
_SCRATCH = _POINT * LANES
_RULE_SCALE = 10.0  # the rule's genes must move much further than a network's
_drive_network = routine(Mlp.drive)


@dataclass(frozen=True)
class Yielding(Mlp):
    """While the rule yields, the network is shown the next waypoint in place of the current one.

    The genome is that of the `mlp`, and then the rule's ten genes.
    """

    name = "yielding"
    hidden: Widths = (16,)
    symmetric: bool = True

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (FIELD_LAYOUT,)

    @property
    def genes(self) -> int:
        return super().genes + YIELDING_GENES

    def gene_scales(self) -> NDArray[np.float64]:
        return np.append(super().gene_scales(), [_RULE_SCALE] * YIELDING_GENES)

    def adopted(self, family: Family, genome: Genome) -> Genome | None:
        if family == self.network:
            return np.pad(genome, (0, YIELDING_GENES))  # the rule then yields to the nearer car
        return super().adopted(family, genome)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return np.roll(super().parameters(genome, deterministic), YIELDING_GENES)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        current = stack_floats(_SCRATCH)
        for lane in range(start, stop):
            shown = NEXT if yields(obs, lane, parameters) else WAYPOINT
            for entry in range(_POINT):
                current[entry * LANES + np.intp(lane)] = obs[WAYPOINT + entry, lane]
                obs[WAYPOINT + entry, lane] = obs[shown + entry, lane]
        _drive_network(buffers, start, stop, skip_floats(parameters, YIELDING_GENES))
        for lane in range(start, stop):
            for entry in range(_POINT):
                obs[WAYPOINT + entry, lane] = current[entry * LANES + np.intp(lane)]
