"""Training the Elman network on demonstrations, by backpropagation through time.

Van Hoorn et al. propose this in their section IV, as the seed of an evolution.
"""

import numpy as np
import scipy

from carrace_gym.evaluation.demonstrations import NO_STEP, Demonstrations
from carrace_gym.papers.imitation.family import (
    FAN_IN,
    HIDDEN,
    HIDDEN_WEIGHTS,
    INPUT_UNITS,
    INPUTS,
    OUTPUTS,
    Elman,
)
from carrace_gym.sim.state.arrays import Numbers

_WINDOW = 25  # steps: the races are cut into pieces, each of which begins with an empty memory
_WEIGHT_DECAY = 1e-4
_ITERATIONS = 300


def windows(demonstrations: Demonstrations) -> tuple[Numbers, Numbers, Numbers]:
    """Inputs, wanted outputs, and each step's weight. All have the axes (step, piece, unit)."""
    padding = ((0, 0), (0, -demonstrations.actions.shape[1] % _WINDOW))
    actions = np.pad(demonstrations.actions, padding, constant_values=NO_STEP)
    obs = np.pad(demonstrations.observations[..., list(INPUTS)] * INPUT_UNITS, (*padding, (0, 0)))
    real = (actions != NO_STEP)[..., None]
    inputs, wanted, weights = (
        np.array(part.reshape(-1, _WINDOW, part.shape[-1]).swapaxes(0, 1), np.float64, order="C")
        for part in (obs, np.pad(demonstrations.commands, (*padding, (0, 0))), real / real.sum())
    )
    return inputs, wanted, weights


def loss_and_gradient(
    genome: Numbers, inputs: Numbers, wanted: Numbers, weights: Numbers
) -> tuple[float, Numbers]:
    first = genome[:HIDDEN_WEIGHTS].reshape(FAN_IN + 1, HIDDEN)
    second = genome[HIDDEN_WEIGHTS:].reshape(HIDDEN + 1, OUTPUTS)
    recurrent = first[len(INPUTS) : FAN_IN]
    driven = inputs @ first[: len(INPUTS)] + first[FAN_IN]
    hidden = np.zeros((len(inputs) + 1, *driven.shape[1:]))
    for step in range(len(inputs)):
        hidden[step + 1] = np.tanh(driven[step] + hidden[step] @ recurrent)
    outputs = np.tanh(hidden[1:] @ second[:HIDDEN] + second[HIDDEN])
    loss = (weights * (outputs - wanted) ** 2).sum() + _WEIGHT_DECAY * genome @ genome

    at_outputs = 2 * weights * (outputs - wanted) * (1 - outputs**2)
    at_hidden = at_outputs @ second[:HIDDEN].T
    for step in reversed(range(len(inputs))):
        at_hidden[step] *= 1 - hidden[step + 1] ** 2
        if step:
            at_hidden[step - 1] += at_hidden[step] @ recurrent.T
    ones = np.ones_like(weights)
    parts = [(each, at_hidden) for each in (inputs, hidden[:-1], ones)]
    parts += [(each, at_outputs) for each in (hidden[1:], ones)]
    gradient = [np.tensordot(below, above, ([0, 1], [0, 1])).ravel() for below, above in parts]
    return float(loss), np.concatenate(gradient) + 2 * _WEIGHT_DECAY * genome


def supervised_genome(demonstrations: Demonstrations, seed: int) -> Numbers:
    start = np.random.default_rng(seed).normal(0, 0.1, Elman().genes)
    options = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": _ITERATIONS}}
    found = scipy.optimize.minimize(loss_and_gradient, start, windows(demonstrations), **options)
    return np.asarray(found.x)
