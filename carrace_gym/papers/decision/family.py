"""Finley's decision maker: a network that picks which of several drivers takes each race."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.mlp import largest
from carrace_gym.agents.families.table import EVOLVABLE
from carrace_gym.agents.family import AnyLayoutFamily, Drive, Family, Genome
from carrace_gym.jit.compile import inline, routine, variant
from carrace_gym.jit.dense import dense
from carrace_gym.jit.intrinsics import Floats, record_as, skip_floats, stack_floats
from carrace_gym.jit.maths import tanh
from carrace_gym.runtime.plugins import find
from carrace_gym.sim.car.actions import ActionSpec
from carrace_gym.sim.car.physics import USUAL_PHYSICS
from carrace_gym.sim.functions.trials import Trial
from carrace_gym.sim.observation.layouts import Layout
from carrace_gym.sim.state.arrays import Integers, Observations, SensorRows
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.validation.checks import between, unknown
from carrace_gym.validation.settings import SettingsTable, build

# The facts are the same all through a race, so the pick is too. Each has a typical value and a
# spread, which bring it to about unit size.
USUAL_FACTS = {"mean_width": (0.3, 0.1), "mean_bend": (0.7, 0.5), "other_present": (0.5, 0.5)}
_FACTS = USUAL_FACTS | {f"physics_{name}": (0.0, 0.5) for name in USUAL_PHYSICS}
_MOST_FACTS = len(_FACTS)
HIDDEN = 10
MOST_MEMBERS = 64

# `drive` is given these two counts; each fact's entry, typical value and spread; where each
# member's parameters begin; the picker's weights; and those parameters.
_MEMBERS, _FACT_COUNT, _FIRST_FACT = range(3)


@inline
def _members_parameters(obs: SensorRows, lane: int, parameters: Floats) -> Floats:
    """Those of the member that the picker picks."""
    members, count = int(parameters[_MEMBERS]), int(parameters[_FACT_COUNT])
    facts, hidden = stack_floats(_MOST_FACTS), stack_floats(HIDDEN)
    outputs = stack_floats(MOST_MEMBERS)
    starts = skip_floats(parameters, _FIRST_FACT + 3 * count)
    for index in range(count):
        fact = skip_floats(parameters, _FIRST_FACT + 3 * index)
        facts[index] = (obs[int(fact[0]), lane] - fact[1]) / fact[2]
    weights = skip_floats(starts, members)
    dense(facts, count, weights, HIDDEN, hidden)
    for unit in range(HIDDEN):
        hidden[unit] = tanh(hidden[unit])
    # The thesis squashes the outputs, which does not change the largest.
    dense(hidden, HIDDEN, skip_floats(weights, (count + 1) * HIDDEN), members, outputs)
    return skip_floats(parameters, int(starts[largest(outputs, members, 1)]))


@functools.cache
def _picking_among(member_drive: Drive, name: str, layout: Layout) -> Drive:
    """The `drive` of an ensemble whose members have this one, and read this observation."""
    member = routine(member_drive)
    as_the_members = record_as(layout.buffers)

    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        for lane in range(start, stop):
            own = _members_parameters(buffers.observation, lane, parameters)
            member(as_the_members(buffers), lane, lane + np.uintp(1), own)

    return variant(f"{name}_{len(layout.entries)}", drive)


@dataclasses.dataclass(frozen=True)
class Ensemble(AnyLayoutFamily):
    """The genome is the picker, from `facts` through 10 neurons, and then each member's in turn."""

    name = "ensemble"
    members: Annotated[int, between(1, MOST_MEMBERS)] = 6
    member_family: str = "mlp"
    member_settings: SettingsTable = dataclasses.field(default_factory=dict)
    facts: tuple[str, ...] = tuple(USUAL_FACTS)  # entries of the observation

    def __post_init__(self) -> None:
        super().__post_init__()
        layout = self.layouts[0]
        if not layout.rangefinders or not any(map(layout.begins_with, self.member.layouts)):
            raise ValueError(
                "An ensemble and its members must read the same circuit's observation."
            )
        known = [fact for fact in _FACTS if fact in layout.entries]
        for fact in self.facts:
            if fact not in known:
                raise unknown("fact", fact, known)
        self._fill_in(facts=tuple(dict.fromkeys(self.facts)))

    @functools.cached_property
    def member(self) -> Family:
        kind = find("member_family", self.member_family, EVOLVABLE)
        return build(kind, self.member_settings, self.member_family)

    @property
    def picker_genes(self) -> int:
        return (len(self.facts) + 1) * HIDDEN + (HIDDEN + 1) * self.members

    @property
    def _fact_table(self) -> NDArray[np.float64]:
        """A row for each fact: its entry, its typical value and its spread."""
        rows = [(self.layouts[0].entries.index(fact), *_FACTS[fact]) for fact in self.facts]
        return np.reshape(rows, (-1, 3))

    def picks(self, pickers: NDArray[np.floating], observations: Observations) -> Integers:
        """The member that each picker (row) picks for each observation (column)."""
        entries, typical, spread = self._fact_table.T
        facts = (observations[:, entries.astype(int)] - typical) / spread
        first, second = np.split(pickers, [(len(entries) + 1) * HIDDEN], axis=1)
        first = first.reshape(len(pickers), -1, HIDDEN)
        second = second.reshape(len(pickers), HIDDEN + 1, -1)
        hidden = np.tanh(facts @ first[:, :-1] + first[:, -1:])
        return np.asarray((hidden @ second[:, :-1] + second[:, -1:]).argmax(axis=2))

    @property
    def genes(self) -> int:
        return self.picker_genes + self.members * self.member.genes

    def parts(self, genome: Genome) -> tuple[Genome, Genome]:
        """The picker's genome, and a row for each member's."""
        picker, rest = np.split(genome, [self.picker_genes])
        return picker, rest.reshape(self.members, -1)

    @property
    def code(self) -> Callable[..., object]:
        return self.member.code

    def trial(self, genome: Genome, layout: Layout) -> Trial:
        return self.member.trial(self.parts(genome)[1][0], self.member.sample_layout)

    @property
    def actions(self) -> ActionSpec:
        return self.member.actions

    def driver(self) -> Drive:
        layout = next(filter(self.layouts[0].begins_with, self.member.layouts))
        return _picking_among(self.member.driver(), self.member_family, layout)

    def has_state(self, deterministic: bool) -> bool:
        return self.member.has_state(deterministic)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        picker, genomes = self.parts(genome)
        members = [self.member.parameters(each, deterministic) for each in genomes]
        header = [self.members, len(self.facts), *self._fact_table.ravel()]
        sizes = [len(header) + self.members + len(picker), *map(len, members)]
        if sum(sizes) > 2**24:
            raise ValueError("An ensemble holds at most 16 million numbers.")
        header += list(np.cumsum(sizes[:-1]))
        return np.concatenate([header, picker, *members], dtype=np.float32)
