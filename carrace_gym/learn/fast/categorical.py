"""A policy that draws one of several actions from the softmax of its heads."""

import numpy as np

from carrace_gym.jit.compile import array_kernel
from carrace_gym.jit.maths import log, single, single_exp
from carrace_gym.learn.fast.losses import (
    Experience,
    PolicyKind,
    SliceStep,
    loss_gradients_by,
    surrogate_pull,
)
from carrace_gym.learn.fast.network import Matrix, Network, forward


@array_kernel
def _softmax(heads: Matrix) -> tuple[Matrix, Matrix]:
    """Each action's probability, and the logarithm of the sum that they were divided by."""
    actions, samples = len(heads) - 1, heads.shape[1]
    chances = np.empty((actions, samples), np.float32)
    top = heads[0].copy()
    total = np.zeros(samples, np.float32)
    for action in range(1, actions):
        for sample in range(samples):
            top[sample] = max(top[sample], heads[action, sample])
    for action in range(actions):
        for sample in range(samples):
            chances[action, sample] = chance = single_exp(heads[action, sample] - top[sample])
            total[sample] += chance
    for sample in range(samples):
        top[sample] += single(log(np.float64(total[sample])))  # unlike the C library's, in vectors
        total[sample] = single(1) / total[sample]
    for action in range(actions):
        for sample in range(samples):
            chances[action, sample] *= total[sample]
    return chances, top


@array_kernel
def choose_actions(
    network: Network, experience: Experience, at: int, draws: Matrix, units: Matrix
) -> None:
    """Choose the actions of one slice, by uniform `draws`, and note their chances and values."""
    heads = forward(network, experience.inputs[at], units)
    chances, log_total = _softmax(heads)
    left = draws.copy()
    chosen = np.zeros(len(draws), np.int32)
    for action in range(len(chances) - 1):
        for sample in range(len(draws)):
            left[sample] -= chances[action, sample]
            chosen[sample] += left[sample] >= 0
    for sample in range(len(draws)):
        experience.actions[at, sample] = chosen[sample]
        experience.log_probabilities[at, sample] = heads[chosen[sample], sample] - log_total[sample]
        experience.values[at, sample] = heads[-1, sample]


@array_kernel
def _errors_at_heads(heads: Matrix, experience: Experience, at: int, step: SliceStep) -> None:
    chances, log_total = _softmax(heads)
    samples = heads.shape[1]
    actions = experience.actions[at]
    errors = step.errors
    entropy = np.zeros(samples, np.float32)
    pull = np.empty(samples, np.float32)
    for action in range(len(chances)):
        for sample in range(samples):
            entropy[sample] -= chances[action, sample] * (heads[action, sample] - log_total[sample])
    before = experience.log_probabilities[at]
    for sample in range(samples):
        pull[sample] = heads[actions[sample], sample] - log_total[sample] - before[sample]
    surrogate_pull(pull, entropy, heads, experience, at, step)
    bonus = single(step.weights.entropy * step.share)
    for action in range(len(chances)):
        for sample in range(samples):
            spread = heads[action, sample] - log_total[sample] + entropy[sample]
            errors[action, sample] = chances[action, sample] * (pull[sample] + bonus * spread)
    for sample in range(samples):
        errors[actions[sample], sample] -= pull[sample]


_loss_gradients = loss_gradients_by("categorical", _errors_at_heads)


def categorical(actions: int) -> PolicyKind:
    return PolicyKind(
        heads=actions,
        action_shape=(),
        action_type=np.int64,
        draws=np.random.Generator.random,
        choose_actions=choose_actions,
        loss_gradients=_loss_gradients,
    )
