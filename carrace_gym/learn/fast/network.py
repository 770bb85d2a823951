"""A dense network with one trunk and two heads: the policy's outputs, and a value.

Its parameters are one float32 vector that holds each layer in turn: a row of weights for each
input, and then a row of biases. Every other array has a row a unit and a column a sample, so that
loops over samples run in vector instructions.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.linalg  # noqa: F401  (numba's products go to scipy's BLAS, so it must be loaded)
from numpy.typing import NDArray

from carrace_gym.jit.compile import array_kernel
from carrace_gym.jit.maths import single, tanh

Matrix: TypeAlias = NDArray[np.float32]


class Network(NamedTuple):
    parameters: Matrix
    widths: NDArray[np.int64]  # of the input, of each hidden layer, and of both heads together
    is_relu: bool  # or else tanh


def new_network(
    inputs: int, hidden: Sequence[int], actions: int, is_relu: bool, random: np.random.Generator
) -> Network:
    """Orthogonal weights, with Stable-Baselines3's gains, so that all actions begin as likely."""

    def layer(fan_in: int, fan_out: int, gain: float) -> Matrix:
        left, _, right = np.linalg.svd(random.normal(size=(fan_in, fan_out)), full_matrices=False)
        return np.vstack([gain * left @ right, np.zeros(fan_out)], dtype=np.float32)

    widths = [inputs, *hidden]
    layers = [layer(*pair, gain=math.sqrt(2)) for pair in itertools.pairwise(widths)]
    layers.append(np.hstack([layer(widths[-1], actions, 0.01), layer(widths[-1], 1, 1.0)]))
    parameters = np.concatenate([each.ravel() for each in layers])
    return Network(parameters, np.array([*widths, actions + 1]), is_relu)


def heads_of(network: Network) -> Matrix:
    """A view of the last layer's parameters, with a column for each head."""
    size = (network.widths[-2] + 1) * network.widths[-1]
    return network.parameters[-size:].reshape(-1, network.widths[-1])


def policy_parameters(network: Network, outputs: int) -> Matrix:
    """The parameters of the trunk, and of the first `outputs` of the heads."""
    heads = heads_of(network)
    return np.concatenate([network.parameters[: -heads.size], heads[:, :outputs].ravel()])


def set_policy(network: Network, policy: Matrix, outputs: int) -> None:
    """The reverse. The other heads become 0."""
    heads = heads_of(network)
    trunk = len(network.parameters) - heads.size
    network.parameters[:trunk] = policy[:trunk]
    heads[:] = 0
    heads[:, :outputs] = policy[trunk:].reshape(-1, outputs)


def new_units(network: Network, samples: int) -> Matrix:
    """Room for the outputs of every layer, one below the other."""
    return np.empty((network.widths[1:].sum(), samples), np.float32)


@array_kernel
def forward(network: Network, inputs: Matrix, units: Matrix) -> Matrix:
    """Fill `units`, and return its last rows: the preferences, and then the value."""
    parameters, widths, is_relu = network
    below = inputs
    first_parameter = first_unit = 0
    for layer in range(1, len(widths)):
        fan_in, fan_out = widths[layer - 1], widths[layer]
        is_hidden = layer < len(widths) - 1
        size = (fan_in + 1) * fan_out
        weights = parameters[first_parameter : first_parameter + size].reshape(-1, fan_out)
        above = units[first_unit : first_unit + fan_out]
        np.dot(weights[:fan_in].T, below, above)
        for unit in range(fan_out):
            row, bias = above[unit], weights[fan_in, unit]
            for sample in range(len(row)):
                total = row[sample] + bias
                if is_hidden:
                    total = max(total, single(0)) if is_relu else tanh(total)
                row[sample] = total
        below = above
        first_parameter += size
        first_unit += fan_out
    return below


@array_kernel
def backward(
    network: Network, inputs: Matrix, units: Matrix, errors: Matrix, gradient: Matrix
) -> None:
    """Fill `gradient`. `errors` is like `units`, with the loss's gradient in the heads' rows."""
    parameters, widths, is_relu = network
    last_parameter, last_unit = len(parameters), len(units)
    for layer in range(len(widths) - 1, 0, -1):
        fan_in, fan_out = widths[layer - 1], widths[layer]
        is_hidden = layer < len(widths) - 1
        first_parameter = last_parameter - (fan_in + 1) * fan_out
        first_unit = last_unit - fan_out
        above = errors[first_unit:last_unit]
        own = gradient[first_parameter:last_parameter].reshape(-1, fan_out)
        for unit in range(fan_out):
            row, outputs = above[unit], units[first_unit + unit]
            total = single(0)
            for sample in range(len(row)):
                error, output = row[sample], outputs[sample]
                if is_hidden and is_relu:
                    error = error if output > 0 else single(0)
                elif is_hidden:
                    error *= single(1) - output * output
                row[sample] = error
                total += error
            own[fan_in, unit] = total
        below = inputs if layer == 1 else units[first_unit - fan_in : first_unit]
        np.dot(below, above.T, own[:fan_in])
        if layer > 1:
            weights = parameters[first_parameter:last_parameter].reshape(-1, fan_out)
            np.dot(weights[:fan_in], above, errors[first_unit - fan_in : first_unit])
        last_parameter, last_unit = first_parameter, first_unit
