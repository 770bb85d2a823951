"""The expression-tree controller of Agapitos et al., run as opcodes."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.family import THRESHOLD, AnyLayoutFamily, Genome, control
from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import clamp, cos_sin, single, tanh
from carrace_gym.papers.diversity import expressions as ex
from carrace_gym.sim.car.actions import action_of
from carrace_gym.sim.state.arrays import SensorRows
from carrace_gym.sim.state.blocks import LANES, Buffers
from carrace_gym.validation.checks import between, unknown

COMMANDS = ("drive", "steer")
_LARGEST = single(1e6)  # results are cut off here, so none is infinite
_SMALLEST_DIVISOR = single(1e-6)  # division by less gives 1
_STACK = (ex.DEEPEST + 1) * LANES

_PAPERS_INPUTS = ("speed", "waypoint_angle", "waypoint_distance")
_FIELD_INPUTS = ("next_angle", "next_distance", "other_angle", "other_distance")


@inline
def _combine(code: int, first: Floats, second: Floats, lanes: np.intp) -> None:
    """The result takes the place of the second argument."""
    if code == ex.ADD:
        for lane in range(lanes):
            second[lane] = clamp(first[lane] + second[lane], _LARGEST)
    elif code == ex.SUBTRACT:
        for lane in range(lanes):
            second[lane] = clamp(first[lane] - second[lane], _LARGEST)
    elif code == ex.MULTIPLY:
        for lane in range(lanes):
            second[lane] = clamp(first[lane] * second[lane], _LARGEST)
    elif code == ex.DIVIDE:
        for lane in range(lanes):
            quotient = clamp(first[lane] / second[lane], _LARGEST)
            second[lane] = quotient if abs(second[lane]) >= _SMALLEST_DIVISOR else single(1)
    elif code == ex.MIN:
        for lane in range(lanes):
            second[lane] = first[lane] if first[lane] < second[lane] else second[lane]
    else:
        for lane in range(lanes):
            second[lane] = first[lane] if first[lane] > second[lane] else second[lane]


@inline
def _apply(code: int, values: Floats, lanes: np.intp) -> None:
    if code == ex.TANH:
        for lane in range(lanes):
            values[lane] = tanh(values[lane])
    else:
        for lane in range(lanes):
            cos, sin = cos_sin(np.float64(values[lane]))
            values[lane] = sin if code == ex.SIN else cos


@routine
def _run(program: Floats, obs: SensorRows, start: np.intp, lanes: np.intp, stack: Floats) -> None:
    """A program is its length and then its nodes, last first. Each tree leaves a row of LANES."""
    top = skip_floats(stack, -LANES)
    for index in range(1, 1 + int(program[0])):
        node = program[index]
        if node < ex.FIRST_FUNCTION:
            top = skip_floats(top, LANES)
            for lane in range(lanes):
                top[lane] = node
        elif node >= ex.FIRST_INPUT:
            top = skip_floats(top, LANES)
            entry = obs[int(node) - ex.FIRST_INPUT]
            for lane in range(lanes):
                top[lane] = entry[start + lane]
        elif node >= ex.SIN:
            _apply(int(node), top, lanes)
        else:
            first = top
            top = skip_floats(top, -LANES)
            _combine(int(node), first, top, lanes)


@dataclass(frozen=True)
class Trees(AnyLayoutFamily):
    """Two formulas of the observation's entries. Above 0.3, the first drives forward and the second
    steers right; below -0.3, backward and left.

    `inputs` are by default the paper's: the speed, the waypoint's angle and distance, and the
    rangefinders. In the open field, the next waypoint and the other car take their place.
    """

    name = "tree"
    own_optimiser = "gp"
    inputs: tuple[str, ...] = ()
    nodes: Annotated[int, between(1, 4096)] = 256  # the most in each tree

    def __post_init__(self) -> None:
        super().__post_init__()
        entries = self.layouts[0].entries
        rays = tuple(each for each in entries if each.startswith(("wall_", "car_")))
        self._fill_in(inputs=self.inputs or _PAPERS_INPUTS + (rays or _FIELD_INPUTS))
        for name in self.inputs:
            if name not in entries:
                raise unknown("input", name, entries)

    @property
    def grammar(self) -> ex.Grammar:
        return ex.Grammar(len(COMMANDS), self.nodes, len(self.inputs))

    @property
    def genes(self) -> int:
        return len(COMMANDS) * self.nodes

    def formulas(self, genome: Genome) -> dict[str, str]:
        trees = zip(COMMANDS, self.grammar.trees_of(genome), strict=True)
        return {command: ex.formula(tree, self.inputs) for command, tree in trees}

    def input_counts(self, genome: Genome) -> dict[str, int]:
        """How often the two trees name each input."""
        counts = Counter(node for tree in self.grammar.trees_of(genome) for node in tree)
        return {name: counts[ex.FIRST_INPUT + index] for index, name in enumerate(self.inputs)}

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        drive, steer = self.grammar.trees_of(genome)
        self.grammar.check(drive)
        self.grammar.check(steer)
        program = np.array([*steer, *drive][::-1], np.float32)
        entries = np.array([self.layouts[0].entries.index(name) for name in self.inputs])
        read = program >= ex.FIRST_INPUT
        program[read] = ex.FIRST_INPUT + entries[program[read].astype(int) - ex.FIRST_INPUT]
        return np.concatenate([[len(program)], program], dtype=np.float32)

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        first = np.intp(start)
        lanes = np.intp(stop - start)
        stack = stack_floats(_STACK)
        _run(parameters, buffers.observation, first, lanes, stack)
        for lane in range(lanes):
            drive = control(stack[lane], -THRESHOLD, THRESHOLD)
            steer = control(stack[LANES + lane], -THRESHOLD, THRESHOLD)
            buffers.action[first + lane] = action_of(drive, steer)
