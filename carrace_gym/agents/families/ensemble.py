"""Finley's decision maker: a network that picks which of several drivers takes each race."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.table import EVOLVABLE
from carrace_gym.agents.family import AnyLayoutFamily, Drive, Family, Genome
from carrace_gym.jit.compile import inline, routine, variant
from carrace_gym.jit.dense import dense
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import tanh
from carrace_gym.runtime.plugins import find
from carrace_gym.sim.actions import ActionSpec
from carrace_gym.sim.circuit_observation import CircuitObs
from carrace_gym.sim.state import Buffers
from carrace_gym.validation.checks import between
from carrace_gym.validation.settings import build

# The facts are the same all through a race, so the pick is too. Each has a typical value and a
# spread, which bring it to about unit size.
FACTS = (CircuitObs.MEAN_WIDTH.value, CircuitObs.MEAN_BEND.value, CircuitObs.OTHER_PRESENT.value)
_TYPICAL, _SPREAD = (0.3, 0.7, 0.5), (0.1, 0.5, 0.5)
HIDDEN = 10
MOST_MEMBERS = 64
_HIDDEN_WEIGHTS = (len(FACTS) + 1) * HIDDEN


def picker_genes(members: int) -> int:
    return _HIDDEN_WEIGHTS + (HIDDEN + 1) * members


def picks(pickers: NDArray[np.floating], facts: NDArray[np.floating]) -> NDArray[np.int64]:
    """The member that each picker (row) picks for each row of facts (column)."""
    first = pickers[:, :_HIDDEN_WEIGHTS].reshape(len(pickers), len(FACTS) + 1, HIDDEN)
    second = pickers[:, _HIDDEN_WEIGHTS:].reshape(len(pickers), HIDDEN + 1, -1)
    hidden = np.tanh((facts - _TYPICAL) / _SPREAD @ first[:, :-1] + first[:, -1:])
    return np.asarray((hidden @ second[:, :-1] + second[:, -1:]).argmax(axis=2))


@inline
def _pick(obs: Any, lane: int, weights: Floats, count: int) -> int:
    facts, hidden, outputs = stack_floats(3), stack_floats(HIDDEN), stack_floats(MOST_MEMBERS)
    for index, entry in enumerate(FACTS):
        facts[index] = (obs[entry, lane] - _TYPICAL[index]) / _SPREAD[index]
    dense(facts, len(FACTS), weights, HIDDEN, hidden)
    for unit in range(HIDDEN):
        hidden[unit] = tanh(hidden[unit])
    # The thesis squashes the outputs, which does not change the largest.
    dense(hidden, HIDDEN, skip_floats(weights, _HIDDEN_WEIGHTS), count, outputs)
    best = 0
    for member in range(1, count):
        best = member if outputs[member] > outputs[best] else best
    return best


@functools.cache
def _picking_among(member_drive: Drive, name: str) -> Drive:
    """The `drive` of an ensemble whose members have this one."""
    member = routine(member_drive)

    # It is given the members' count; where each one's parameters begin; the picker's weights; and
    # those parameters.
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        count = int(parameters[0])
        weights = skip_floats(parameters, 1 + count)
        for lane in range(start, stop):
            offset = parameters[1 + _pick(buffers.observation, lane, weights, count)]
            member(buffers, lane, lane + np.uintp(1), skip_floats(parameters, int(offset)))

    return variant(name, drive)


@dataclasses.dataclass(frozen=True)
class Ensemble(AnyLayoutFamily):
    """The genome is the 3-10-`members` picker, and then each member's genome in turn."""

    name = "ensemble"
    members: Annotated[int, between(1, MOST_MEMBERS)] = 6
    member_family: str = "mlp"
    member_settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.layouts[0].rangefinders or self.layouts[0] not in self.member.layouts:
            raise ValueError(
                "An ensemble and its members must read the same circuit's observation."
            )

    @functools.cached_property
    def member(self) -> Family:
        kind = find("member_family", self.member_family, EVOLVABLE)
        return build(kind, self.member_settings, self.member_family)

    @property
    def genes(self) -> int:
        return picker_genes(self.members) + self.members * self.member.genes

    def parts(self, genome: Genome) -> tuple[Genome, Genome]:
        """The picker's genome, and a row for each member's."""
        picker, rest = np.split(genome, [picker_genes(self.members)])
        return picker, rest.reshape(self.members, -1)

    @property
    def is_built_in(self) -> bool:
        return self.member.is_built_in

    @property
    def actions(self) -> ActionSpec:
        return self.member.actions

    def driver(self) -> Drive:
        return _picking_among(self.member.drive, self.member_family)

    def has_state(self, deterministic: bool) -> bool:
        return self.member.has_state(deterministic)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        picker, genomes = self.parts(genome)
        members = [self.member.parameters(each, deterministic) for each in genomes]
        sizes = [1 + self.members + len(picker), *map(len, members)]
        if sum(sizes) > 2**24:
            raise ValueError("An ensemble holds at most 16 million numbers.")
        header = [self.members, *np.cumsum(sizes[:-1])]
        return np.concatenate([header, picker, *members], dtype=np.float32)
