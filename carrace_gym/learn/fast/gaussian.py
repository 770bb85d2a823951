"""A policy that draws each of its continuous actions from a normal distribution.

The first heads are the means, and as many more give the deviations, which lie from 0.05 to 1. With
no such bound, the bonus for entropy would widen for ever an action that the env cuts off.
"""

import math

import numpy as np

from carrace_gym.jit.compile import array_kernel
from carrace_gym.jit.maths import single, single_exp, tanh
from carrace_gym.learn.fast.losses import (
    Experience,
    PolicyKind,
    SliceStep,
    loss_gradients_by,
    surrogate_pull,
)
from carrace_gym.learn.fast.network import Matrix, Network, forward

# A log deviation is _SPAN * (tanh(head + _START) - 1), so a deviation begins at 0.6.
_SPAN, _START = single(1.5), single(0.8)
_LOG_ROOT_TAU = single(math.log(math.tau) / 2)


@array_kernel
def _log_deviations(heads: Matrix) -> Matrix:
    count = len(heads) // 2
    logs = np.empty((count, heads.shape[1]), np.float32)
    for action in range(count):
        for sample in range(heads.shape[1]):
            logs[action, sample] = _SPAN * (
                tanh(heads[count + action, sample] + _START) - single(1)
            )
    return logs


@array_kernel
def choose_actions(
    network: Network, experience: Experience, at: int, draws: Matrix, units: Matrix
) -> None:
    """Choose the actions of one slice, by normal `draws`, and note their densities and values."""
    heads = forward(network, experience.inputs[at], units)
    logs = _log_deviations(heads)
    actions = experience.actions[at]
    densities = experience.log_probabilities[at]
    densities[:] = 0
    experience.values[at] = heads[-1]
    for action in range(len(logs)):
        for sample in range(heads.shape[1]):
            draw, log_deviation = draws[action, sample], logs[action, sample]
            actions[action, sample] = heads[action, sample] + single_exp(log_deviation) * draw
            densities[sample] -= single(0.5) * draw * draw + log_deviation + _LOG_ROOT_TAU


@array_kernel
def _errors_at_heads(heads: Matrix, experience: Experience, at: int, step: SliceStep) -> None:
    logs = _log_deviations(heads)
    actions = experience.actions[at]
    samples = heads.shape[1]
    densities, entropy = np.zeros(samples, np.float32), np.zeros(samples, np.float32)
    draws, precisions = np.empty_like(logs), np.empty_like(logs)
    for action in range(len(logs)):
        for sample in range(samples):
            precisions[action, sample] = precision = single_exp(-logs[action, sample])
            draws[action, sample] = draw = (
                actions[action, sample] - heads[action, sample]
            ) * precision
            densities[sample] -= single(0.5) * draw * draw + logs[action, sample] + _LOG_ROOT_TAU
            entropy[sample] += single(0.5) + logs[action, sample] + _LOG_ROOT_TAU
    pull = densities - experience.log_probabilities[at]
    surrogate_pull(pull, entropy, heads, experience, at, step)
    bonus = single(step.weights.entropy * step.share)
    errors = step.errors
    for action in range(len(logs)):
        for sample in range(samples):
            draw = draws[action, sample]
            squashed = logs[action, sample] / _SPAN + single(1)
            errors[action, sample] = -pull[sample] * draw * precisions[action, sample]
            by_log = pull[sample] * (single(1) - draw * draw) - bonus
            errors[len(logs) + action, sample] = by_log * _SPAN * (single(1) - squashed * squashed)


_loss_gradients = loss_gradients_by("gaussian", _errors_at_heads)


def gaussian(actions: int) -> PolicyKind:
    return PolicyKind(
        heads=2 * actions,
        action_shape=(actions,),
        action_type=np.float32,
        draws=np.random.Generator.standard_normal,
        choose_actions=choose_actions,
        loss_gradients=_loss_gradients,
    )
