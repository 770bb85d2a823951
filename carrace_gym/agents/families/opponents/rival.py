"""An opponent whose skill follows the player's, slowly, so that the race stays close."""

import functools
import itertools
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.mlp import (
    FOUR_LANES,
    QUAD_SCRATCH,
    WIDEST,
    Mlp,
    Widths,
    network_outputs,
    preferred_action,
    sampled_action,
)
from carrace_gym.agents.families.networks.rescued import rescued_action
from carrace_gym.agents.families.opponents.failings import (
    INPUTS,
    SLOTS,
    is_flawless,
    lifted,
    perceive,
    press,
)
from carrace_gym.agents.family import Family, Genome
from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.dense import QUAD
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import clamp, exp
from carrace_gym.sim.car.actions import ACTIONS, action_of
from carrace_gym.sim.car.human_limits import limited
from carrace_gym.sim.observation.circuit import RANGE, CircuitObs
from carrace_gym.sim.observation.field import DISTANCE_UNIT, ENTRIES, SPEED_UNIT, Obs
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT, Layout
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.sim.state.streams import uniform
from carrace_gym.validation.checks import Fraction, between

# `drive` is given these, and then for each network what an `mlp` would be. _FLAWLESS and
# _ON_CIRCUITS say where the second and the third begin.
_IS_FIXED, _START, _RESPONSE, _QUICKNESS, _MARGIN, _IS_RESCUED = range(6)
_FLAWLESS, _ON_CIRCUITS, _NETWORK = range(6, 9)
# Its memory. _LEVEL is the skill that it takes to be the player's equal, and _EVIDENCE how many
# points that rests on. On a circuit, _LEAD is in pixels.
_STEPS, _SKILL, _LEVEL, _EVIDENCE, _LEAD, _LOT, _CONCEDED, _NOVELTY = range(SLOTS, SLOTS + 8)

# Fitted to the players that `carrace reproduce rival` marks as tuned on.
_SLOPE = 5.0  # of the log odds that it takes a point, by its skill less the player's
_LEARNING_RATE, _PRIOR_POINTS = 0.8, 3.0
_MOST_EVIDENCE = 12.0  # that a race begins with, since a player gets better
_USUAL_PACE, _PACE_STEPS = 11.5, 200.0  # a player's points in 1000 steps; how soon they tell
# With a new player it aims at this much lead for each point of pace beyond the middling ones.
_LEAN, _SLOWEST_PACE, _SLOW_PACE, _FAST_PACE, _FASTEST_PACE = 1.2, 8.0, 10.2, 13.3, 19.0
_HEAD_START = 0.25  # points, from beginning above most players' level
_SETTLING_STEPS = 850  # by then it aims at its margin
_FADING = 0.8  # the share of the lean that is gone by then
_EVEN_PACE, _BIAS, _MOST_BIAS = 12.5, 0.11, 0.45  # of its lot, for each point of pace beyond that

_SLOWEST, _SPEED_RANGE = 2.2, 7.0  # on a circuit: it lifts off at the first plus a skill's share
_CAUTION = 0.25  # a novice there takes its speed to be this much higher than it is
_CAR_LENGTHS = 80.0  # pixels of lead that count as a point
_CIRCUIT_LEARNING = 0.0002  # of the level, for each step and each such point
_CIRCUIT_GAIN = 2.0  # on its response and quickness, or it laps a slow car before it has eased off
_ALONGSIDE, _CLEAR_ROAD = 80.0, 130.0  # pixels


@inline
def _within_range(skill: float) -> float:
    return min(max(skill, 0.0), 1.0)


@inline
def _begin(buffers: Buffers, lane: int, parameters: Floats) -> None:
    memory = buffers.memory[lane]
    if not memory[_EVIDENCE] or parameters[_IS_FIXED]:
        memory[_LEVEL] = parameters[_START]
    memory[_SKILL] = _within_range(1.0 * memory[_LEVEL])
    memory[_EVIDENCE] = min(abs(memory[_EVIDENCE]), _MOST_EVIDENCE)
    memory[_NOVELTY] = 1 - memory[_EVIDENCE] / _MOST_EVIDENCE
    memory[_LOT] = 1 - 2 * uniform(buffers.stream, lane)


@inline
def _move_skill(
    memory: NDArray[np.float32], parameters: Floats, shortfall: float, gain: float
) -> None:
    wanted = _within_range(memory[_LEVEL] + gain * parameters[_RESPONSE] * shortfall)
    memory[_SKILL] += clamp(wanted - memory[_SKILL], gain * parameters[_QUICKNESS])


@inline
def _follow_the_score(obs: Observations, memory: NDArray[np.float32], parameters: Floats) -> None:
    won, lost = obs[Obs.SCORED], obs[Obs.OTHER_SCORED]
    if won != lost:  # as a rating moves: by how much of a surprise the point was
        expected = 1 / (1 + exp(_SLOPE * (memory[_LEVEL] - memory[_SKILL])))
        memory[_EVIDENCE] += 1
        change = _LEARNING_RATE * (expected - won) / (memory[_EVIDENCE] + _PRIOR_POINTS)
        memory[_LEVEL] = _within_range(memory[_LEVEL] + change)
        memory[_LEAD] += won - lost
        memory[_CONCEDED] += lost
    # With a new player its estimate lags, so it would end behind fast ones and ahead of slow ones.
    pace = (1000 * memory[_CONCEDED] + _USUAL_PACE * _PACE_STEPS) / (memory[_STEPS] + _PACE_STEPS)
    beyond = min(max(pace, _SLOWEST_PACE), _FASTEST_PACE) - min(max(pace, _SLOW_PACE), _FAST_PACE)
    lean = memory[_NOVELTY] * (_LEAN * beyond - _HEAD_START)
    # Aiming at level scores would draw too many races, so a lot picks a side. It is biased, since
    # it is hard to lose to a slow player, and to beat a fast one.
    side = 1 if memory[_LOT] + clamp(_BIAS * (pace - _EVEN_PACE), _MOST_BIAS) > 0 else -1
    settled = min(memory[_STEPS] / _SETTLING_STEPS, 1.0) ** 2
    aim = (1 - _FADING * settled) * lean + settled * side * parameters[_MARGIN]
    _move_skill(memory, parameters, aim - memory[_LEAD], 1.0)


@inline
def _follow_the_gap(obs: Observations, memory: NDArray[np.float32], parameters: Floats) -> None:
    cos, sin = obs[CircuitObs.OTHER_COS], obs[CircuitObs.OTHER_SIN]
    gap = obs[CircuitObs.OTHER_DISTANCE] * DISTANCE_UNIT if cos or sin else RANGE
    if gap < _ALONGSIDE or not memory[_LEAD]:
        along = cos * obs[CircuitObs.TRACK_COS] + sin * obs[CircuitObs.TRACK_SIN]
        memory[_LEAD] = -gap * along
    else:  # round a bend the bearing misleads, and nobody has overtaken
        memory[_LEAD] = gap if memory[_LEAD] > 0 else -gap
    # Running side by side ends in the wall, so it aims at a gap, on the side that its lot picked.
    shortfall = ((_CLEAR_ROAD if memory[_LOT] > 0 else -_CLEAR_ROAD) - memory[_LEAD]) / _CAR_LENGTHS
    memory[_LEVEL] = _within_range(memory[_LEVEL] + _CIRCUIT_LEARNING * shortfall)
    memory[_EVIDENCE] = 1
    _move_skill(memory, parameters, shortfall, _CIRCUIT_GAIN)


@routine
def _networks_choice(buffers: Buffers, lane: int, parameters: Floats, which: int) -> int:
    network = skip_floats(parameters, int(parameters[which]))
    values, spare = stack_floats(WIDEST), stack_floats(WIDEST)
    return preferred_action(buffers.observation, buffers.stream, lane, network, values, spare)


@routine
def _drive_in_the_field(buffers: Buffers, first: int, stop: int, parameters: Floats) -> None:
    """Up to four lanes, which share each weight that is loaded."""
    network = skip_floats(parameters, _NETWORK)
    values = stack_floats(QUAD_SCRATCH)
    spare = stack_floats(QUAD_SCRATCH)
    mirrored = 0
    for index in range(QUAD * INPUTS):
        values[index] = 0
    for lane in range(first, stop):
        memory = buffers.memory[lane]
        place = np.intp(lane - first)
        obs = buffers.observation[:, lane]
        if obs[Obs.OTHER_PRESENT] and not parameters[_IS_FIXED]:
            _follow_the_score(obs, memory, parameters)
        inputs = skip_floats(values, place)
        skill = 1.0 * memory[_SKILL]
        is_mirrored = perceive(obs, lane, memory, buffers.stream, skill, inputs, QUAD)
        mirrored |= int(is_mirrored) << int(place)
    preferences = network_outputs(QUAD, network, values, INPUTS, spare, ACTIONS)
    for lane in range(first, stop):
        memory = buffers.memory[lane]
        place = np.intp(lane - first)
        choice = sampled_action(buffers.stream, lane, skip_floats(preferences, place), QUAD)
        is_mirrored = (mirrored >> place) & 1 == 1
        skill = 1.0 * memory[_SKILL]
        if is_flawless(memory, skill):
            choice = _networks_choice(buffers, lane, parameters, _FLAWLESS)
            is_mirrored = False
        obs = buffers.observation[:, lane]
        buffers.action[lane] = press(obs, memory, skill, choice, is_mirrored)


@routine
def _drive_on_a_circuit(buffers: Buffers, lane: int, parameters: Floats) -> None:
    """With less skill it brakes earlier, lifts off sooner and holds its pedals longer."""
    obs = buffers.observation[:, lane]
    memory = buffers.memory[lane]
    if obs[CircuitObs.OTHER_PRESENT] and not parameters[_IS_FIXED]:
        _follow_the_gap(obs, memory, parameters)
    skill = memory[_SKILL]
    speed = obs[CircuitObs.SPEED]
    obs[CircuitObs.SPEED] = speed * (1 + _CAUTION * (1 - skill))
    choice = _networks_choice(buffers, lane, parameters, _ON_CIRCUITS)
    obs[CircuitObs.SPEED] = speed
    if parameters[_IS_RESCUED]:
        choice = rescued_action(buffers, lane, choice)
    drive, steer = divmod(choice, 3)
    drive = lifted(drive, speed * SPEED_UNIT, _SLOWEST + _SPEED_RANGE * skill / (1.4 - skill))
    buffers.action[lane] = limited(memory, action_of(drive, steer), 0, int(3.5 - 2 * skill), 1)


@dataclass(frozen=True)
class Rival(Family):
    """Drives at a skill from 0, a novice's, to 1. Without `skill`, the race steers it.

    It then begins at `start`. It aims at the player's level plus `response` for each point that it
    trails by, and moves towards that by at most `quickness` a step. A lot decides whether it aims
    to end `margin` points ahead or behind.

    The genome is the network for every skill in the open field; the symmetric `mlp` that takes
    over from it towards the skill of 1; and the network for circuits, which may be `rescued`.
    """

    name = "rival"
    skill: Fraction | None = None
    start: Fraction = 0.65
    response: Fraction = 0.4
    quickness: Fraction = 0.02
    margin: Annotated[float, between(0, 100)] = 2.2
    hidden: Widths = (64, 64)
    flawless_hidden: Widths = (128, 128)
    circuit_hidden: Widths = (128, 128)
    circuit_readings: str = "circuit-5+road-9+cars-2"
    rescued: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self._on_circuits.layouts[0].entries) <= ENTRIES:  # which tells `drive` the ground
            raise ValueError(f"circuit_readings must have more than {ENTRIES} entries.")

    @property
    def _flawless(self) -> Mlp:
        return Mlp(self.flawless_hidden, "relu", symmetric=True)

    @functools.cached_property
    def _on_circuits(self) -> Mlp:
        return Mlp(self.circuit_hidden, "relu", readings=self.circuit_readings)

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (FIELD_LAYOUT, *self._on_circuits.layouts)

    @property
    def genes(self) -> int:
        layers = itertools.pairwise((INPUTS, *self.hidden, ACTIONS))
        own = sum((fan_in + 1) * fan_out for fan_in, fan_out in layers)
        return own + self._flawless.genes + self._on_circuits.genes

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        on_circuits = self._on_circuits.genes
        genomes = np.split(genome, [-self._flawless.genes - on_circuits, -on_circuits])
        networks = [
            Mlp(self.hidden, "relu").parameters_for(INPUTS, genomes[0], True),
            self._flawless.parameters(genomes[1], True),
            self._on_circuits.parameters(genomes[2], True),
        ]
        start = self.start if self.skill is None else self.skill
        header = [self.skill is not None, start, self.response, self.quickness, self.margin]
        places = _NETWORK + np.cumsum([len(each) for each in networks[:-1]])
        return np.concatenate([header, [self.rescued], places, *networks], dtype=np.float32)

    def has_state(self, deterministic: bool) -> bool:
        return True

    @property
    def carried(self) -> dict[str, int]:
        return {"level": _LEVEL, "evidence": _EVIDENCE} if self.skill is None else {}

    def learned(self, memory: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        return {"the player's level": memory[:, _LEVEL]} if self.skill is None else {}

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        for lane in range(start, stop):
            if not buffers.memory[lane, _STEPS]:
                _begin(buffers, lane, parameters)
            buffers.memory[lane, _STEPS] += 1
        if len(buffers.observation) == ENTRIES:
            while start < stop:
                _drive_in_the_field(buffers, start, min(start + FOUR_LANES, stop), parameters)
                start += FOUR_LANES
        else:
            for lane in range(start, stop):
                _drive_on_a_circuit(buffers, lane, parameters)
