"""A plain network from the whole observation to a preference for each action."""

import functools
import itertools
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from carrace_gym.agents.families.networks.symmetry import FEATURES, is_mirrored, symmetric_view
from carrace_gym.agents.family import AnyLayoutFamily, Genome
from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.dense import QUAD, quad_dense, single_dense
from carrace_gym.jit.intrinsics import Floats, skip_floats, stack_floats
from carrace_gym.jit.maths import log, single, tanh
from carrace_gym.sim.car.actions import ACTIONS, MIRRORED_ACTIONS
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT
from carrace_gym.sim.state.arrays import SensorRows
from carrace_gym.sim.state.blocks import Buffers
from carrace_gym.sim.state.streams import Streams, uniform
from carrace_gym.validation.checks import between

WIDEST = 1024
DEEPEST = 8
FOUR_LANES: Any = np.uintp(QUAD)  # lanes are unsigned
QUAD_SCRATCH = QUAD * WIDEST
_TANH, _RELU = range(2)
ACTIVATIONS = {"tanh": _TANH, "relu": _RELU}
Activation: TypeAlias = Literal["tanh", "relu"]
Widths = Annotated[tuple[Annotated[int, between(1, WIDEST)], ...], Meta(max_length=DEEPEST)]

# `drive` is given these, then the hidden layers' widths, then the genome.
_SAMPLES, _SYMMETRIC, _ACTIVATION, _USED_INPUTS, _DEPTH, _WIDTHS = range(6)


@routine
def _activate(values: Floats, count: int, activation: float) -> None:
    if activation == _TANH:
        for unit in range(count):
            values[unit] = tanh(values[unit])
    else:
        for unit in range(count):
            values[unit] = values[unit] if values[unit] > 0 else single(0)


@inline
def largest(preferences: Floats, count: int, stride: int) -> int:
    """The index of the first of the largest."""
    best, most = 0, preferences[0]
    for index in range(1, count):
        if preferences[index * stride] > most:
            best, most = index, preferences[index * stride]
    return best


@inline
def _dense(samples: int, *arguments: Floats | int) -> None:
    if samples == QUAD:
        quad_dense(*arguments)
    else:
        single_dense(*arguments)


@inline
def network_outputs(
    samples: int, parameters: Floats, values: Floats, fan_in: int, spare: Floats, count: int
) -> Floats:
    """Run the network on the inputs in `values`, for one sample or for QUAD."""
    depth = int(parameters[_DEPTH])
    weights = skip_floats(parameters, _WIDTHS + depth)
    used = int(parameters[_USED_INPUTS])
    for index in range(depth):
        fan_out = int(parameters[_WIDTHS + index])
        _dense(samples, values, fan_in, used, weights, fan_out, spare)
        _activate(spare, samples * fan_out, parameters[_ACTIVATION])
        weights = skip_floats(weights, (fan_in + 1) * fan_out)
        fan_in = used = fan_out
        values, spare = spare, values
    _dense(samples, values, fan_in, used, weights, count, spare)
    return spare


@inline
def outputs_of_lanes(
    samples: int,
    obs: SensorRows,
    first: int,
    parameters: Floats,
    values: Floats,
    spare: Floats,
    count: int,
) -> Floats:
    """The network's `count` outputs for one lane or for QUAD, with each output's lanes together."""
    lanes = range(first, first + np.uintp(samples))
    if parameters[_SYMMETRIC]:
        for lane in lanes:
            symmetric_view(obs, lane, skip_floats(values, lane - first), samples)
    else:
        for entry in range(len(obs)):
            for lane in lanes:
                values[samples * entry + np.intp(lane - first)] = obs[entry, lane]
    fan_in = FEATURES if parameters[_SYMMETRIC] else len(obs)
    return network_outputs(samples, parameters, values, fan_in, spare, count)


@inline
def sees_mirrored(obs: SensorRows, lane: int, parameters: Floats) -> bool:
    return bool(parameters[_SYMMETRIC] and is_mirrored(obs, lane))


@routine
def _drive_four(buffers: Buffers, first: int, parameters: Floats) -> None:
    """Four lanes share each weight that is loaded, which is over twice as fast."""
    obs = buffers.observation
    values = stack_floats(QUAD_SCRATCH)
    spare = stack_floats(QUAD_SCRATCH)
    preferences = outputs_of_lanes(QUAD, obs, first, parameters, values, spare, ACTIONS)
    for lane in range(first, first + FOUR_LANES):
        action = largest(skip_floats(preferences, lane - first), ACTIONS, QUAD)
        mirrored = sees_mirrored(obs, lane, parameters)
        buffers.action[lane] = MIRRORED_ACTIONS[action] if mirrored else action


@routine
def preferred_action(
    obs: SensorRows, streams: Streams, lane: int, parameters: Floats, values: Floats, spare: Floats
) -> int:
    """`values` and `spare` are scratch space for WIDEST floats each."""
    preferences = outputs_of_lanes(1, obs, lane, parameters, values, spare, ACTIONS)
    action = _chosen(streams, lane, parameters, preferences)
    return MIRRORED_ACTIONS[action] if sees_mirrored(obs, lane, parameters) else action


@inline
def network_action(
    streams: Streams, lane: int, parameters: Floats, values: Floats, fan_in: int, spare: Floats
) -> int:
    """The network's choice, for the `fan_in` inputs that are in `values`."""
    preferences = network_outputs(1, parameters, values, fan_in, spare, ACTIONS)
    return _chosen(streams, lane, parameters, preferences)


@inline
def sampled_action(streams: Streams, lane: int, preferences: Floats, stride: int) -> int:
    """The largest preference after adding Gumbel noise is a draw from the softmax."""
    for action in range(ACTIONS):
        preferences[action * stride] -= log(-log(uniform(streams, lane)))
    return largest(preferences, ACTIONS, stride)


@inline
def _chosen(streams: Streams, lane: int, parameters: Floats, preferences: Floats) -> int:
    if parameters[_SAMPLES]:
        return sampled_action(streams, lane, preferences, 1)
    return largest(preferences, ACTIONS, 1)


@dataclass(frozen=True)
class Mlp(AnyLayoutFamily):
    """The policy network that Stable-Baselines3 trains. It takes the most preferred action, or
    samples from the softmax when asked not to be deterministic.

    The genome holds, layer by layer, a row of weights for each input and then a row of biases.
    That is the transpose of torch's order: `from_torch` converts a module.
    """

    name = "mlp"
    hidden: Widths = (64, 64)
    activation: Activation = "tanh"
    symmetric: bool = False  # whether it is given `symmetry.symmetric_view` of the observation

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.symmetric and self.layouts != (FIELD_LAYOUT,):
            raise ValueError(
                "symmetric is for the open field's usual observation, not for a circuit's or a "
                "longer one."
            )

    @property
    def outputs(self) -> int:
        return ACTIONS

    @functools.cached_property
    def layers(self) -> list[tuple[int, int]]:
        """The inputs and outputs of each."""
        inputs = FEATURES if self.symmetric else len(self.layouts[0].entries)
        return list(itertools.pairwise((inputs, *self.hidden, self.outputs)))

    @property
    def genes(self) -> int:
        return sum((fan_in + 1) * fan_out for fan_in, fan_out in self.layers)

    @property
    def network(self) -> "Mlp":
        """The plain network within it, with whose genes its genome begins."""
        return Mlp(self.hidden, self.activation, self.symmetric, readings=self.readings)

    def gene_scales(self) -> NDArray[np.float64]:
        return np.concatenate(
            [np.full((fan_in + 1) * fan_out, fan_in**-0.5) for fan_in, fan_out in self.layers]
        )

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return self.parameters_for(self.layers[0][0], genome, deterministic)

    def parameters_for(
        self, inputs: int, genome: Genome, deterministic: bool
    ) -> NDArray[np.float32]:
        """The same for a network with any count of inputs."""
        # The last inputs are of the other car. A network that evolved alone has no weights for
        # them, and is quicker for leaving them out.
        fan_out = self.layers[0][1]
        (weighted,) = genome[: inputs * fan_out].nonzero()
        used = int(weighted[-1]) // fan_out + 1 if len(weighted) else 0
        header = [not deterministic, self.symmetric, ACTIVATIONS[self.activation], used]
        return np.concatenate([[*header, len(self.hidden), *self.hidden], genome], dtype=np.float32)

    def has_state(self, deterministic: bool) -> bool:
        return not deterministic

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        obs = buffers.observation
        values = stack_floats(WIDEST)
        spare = stack_floats(WIDEST)
        while start + FOUR_LANES <= stop and not parameters[_SAMPLES]:
            _drive_four(buffers, start, parameters)
            start += FOUR_LANES
        for lane in range(start, stop):
            action = preferred_action(obs, buffers.stream, lane, parameters, values, spare)
            buffers.action[lane] = action
