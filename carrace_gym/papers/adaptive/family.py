"""The controllers of the thesis's chapter 5: ways to choose among the seven behaviours."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.designed.scripted import CRUISING_SPEED
from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.compile import inline
from carrace_gym.jit.intrinsics import Floats, skip_floats
from carrace_gym.jit.maths import TINY, clamp
from carrace_gym.papers.adaptive import repertoire
from carrace_gym.papers.adaptive.repertoire import BEHAVIOURS
from carrace_gym.sim.observation.field import Obs
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.sim.state.streams import normal_pair, uniform
from carrace_gym.validation.checks import Fraction, between, unknown

_SELECTIONS = ("fixed", "shuffled", "auc", "adc")
_FIXED, _SHUFFLED, _AUC, _ADC = range(4)
_COUNT = len(BEHAVIOURS)

# `drive` is given these, and then the genes.
_SELECTION, _ALLOWED, _LIMIT, _LEARNING_RATE, _MUTATION_RATE, _STARTS_FULL, _GENES = range(7)
# Its memory. _DIFFICULTY is this car's share of both cars' distances when the waypoint came up.
_BEGUN, _LEAD, _STEPS, _ACTIVE, _DIFFICULTY, _HAS_GENES, _WINNING = range(7)
_LOSING = _WINNING + _COUNT


@inline
def _first_genes(buffers: Buffers, lane: int, parameters: Floats) -> None:
    for gene in range(_WINNING, _LOSING + _COUNT):
        drawn = uniform(buffers.stream, lane)
        buffers.memory[lane, gene] = (gene < _LOSING) if parameters[_STARTS_FULL] else drawn
    buffers.memory[lane, _HAS_GENES] = 1


@inline
def _learn(buffers: Buffers, lane: int, parameters: Floats, won: bool) -> None:
    """Credit the behaviours that were in use, the more surely the more of a surprise it was."""
    memory = buffers.memory[lane]
    two = parameters[_SELECTION] == _ADC  # chromosomes
    chance = memory[_DIFFICULTY] if won else 1 - memory[_DIFFICULTY]
    chromosome = _LOSING if two and not won else _WINNING
    rate = parameters[_LEARNING_RATE] * (1 if won or two else -1)
    for behaviour in range(_COUNT):
        if uniform(buffers.stream, lane) < chance:
            was_on = (int(memory[_ACTIVE]) >> behaviour) & 1
            memory[chromosome + behaviour] += rate if was_on else -rate
    for gene in range(_WINNING, _LOSING + (_COUNT if two else 0)):
        mutated = memory[gene] + parameters[_MUTATION_RATE] * normal_pair(buffers.stream, lane)[0]
        memory[gene] = 0.5 + clamp(mutated - 0.5, 0.5)


@inline
def _choose(buffers: Buffers, lane: int, parameters: Floats) -> int:
    memory = buffers.memory[lane]
    selection = parameters[_SELECTION]
    active = 0
    for behaviour in range(_COUNT):
        chance = 1.0 * memory[_WINNING + behaviour]
        if selection == _FIXED:
            chance = 1.0
        elif selection == _SHUFFLED:
            chance = 0.5
        elif memory[_LEAD] > 0:
            chance = 1 - chance if selection == _AUC else memory[_LOSING + behaviour]
        active |= int(uniform(buffers.stream, lane) < chance) << behaviour
    return active & int(parameters[_ALLOWED])


@dataclass(frozen=True)
class Adaptive(Family):
    """5 genes. Each time a waypoint is passed, `selection` picks which of `behaviours` to use:

    - "fixed": all of them;
    - "shuffled": each with chance one half;
    - "auc": by one chromosome of chances, or by its complement when in the lead;
    - "adc": by a winning chromosome, or by a losing one when in the lead.

    Two settings go beyond the thesis. With `starts_full`, the chances begin at 1 and not at random;
    those of a losing chromosome at 0. `carries` is what goes from race to race in a series.
    """

    name = "adaptive"
    genes = repertoire.GENES
    selection: Literal["fixed", "shuffled", "auc", "adc"] = "fixed"
    behaviours: tuple[str, ...] = BEHAVIOURS
    speed_limit: Annotated[float, between(0, 20)] = CRUISING_SPEED  # without speed regulation
    learning_rate: Fraction = 0.1
    mutation_rate: Fraction = 0.0
    starts_full: bool = False
    carries: tuple[Literal["lead", "genes"], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for behaviour in self.behaviours:
            if behaviour not in BEHAVIOURS:
                raise unknown("behaviour", behaviour, BEHAVIOURS)

    def gene_scales(self) -> NDArray[np.float64]:
        return np.array([4.0, 4, 1, 4, 2])

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        allowed = sum(1 << BEHAVIOURS.index(behaviour) for behaviour in set(self.behaviours))
        rates = self.learning_rate, self.mutation_rate
        selection = _SELECTIONS.index(self.selection)
        header = [selection, allowed, self.speed_limit, *rates, self.starts_full]
        return np.concatenate([header, genome], dtype=np.float32)

    def has_state(self, deterministic: bool) -> bool:
        return True

    @property
    def carried(self) -> dict[str, int]:
        genes = {f"gene {index}": _WINNING + index for index in range(2 * _COUNT)}
        slots = {"lead": {"lead": _LEAD}, "genes": {"has genes": _HAS_GENES} | genes}
        return {name: slot for part in self.carries for name, slot in slots[part].items()}

    def learned(self, memory: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        starts = {"auc": {"win": _WINNING}, "adc": {"win": _WINNING, "lose": _LOSING}}
        return {
            f"{chromosome}: {behaviour}": memory[:, start + index]
            for chromosome, start in starts.get(self.selection, {}).items()
            for index, behaviour in enumerate(BEHAVIOURS)
        }

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        genes = skip_floats(parameters, _GENES)
        limit = 1.0 * parameters[_LIMIT]
        for lane in range(start, stop):
            obs = buffers.observation[:, lane]
            memory = buffers.memory[lane]
            won, lost = obs[Obs.SCORED], obs[Obs.OTHER_SCORED]
            if won or lost or not memory[_BEGUN]:
                if not memory[_HAS_GENES]:
                    _first_genes(buffers, lane, parameters)
                elif won != lost:
                    _learn(buffers, lane, parameters, won > lost)
                gap = obs[Obs.WAYPOINT_DISTANCE]
                other_gap = obs[Obs.OTHER_TO_WAYPOINT]
                memory[_BEGUN], memory[_STEPS] = 1, 0
                memory[_LEAD] += won - lost
                memory[_DIFFICULTY] = gap / (gap + other_gap + TINY)
                memory[_ACTIVE] = _choose(buffers, lane, parameters)
            active = int(memory[_ACTIVE])
            lead = memory[_LEAD]
            steps = memory[_STEPS]
            buffers.action[lane] = repertoire.act(obs, genes, active, limit, lead, steps)
            memory[_STEPS] += 1
