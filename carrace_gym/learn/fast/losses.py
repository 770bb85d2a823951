"""PPO's arithmetic: sampling actions, advantages, the loss's gradient, and Adam.

Each follows Stable-Baselines3, and is tested against it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import array_kernel
from carrace_gym.jit.maths import log, single, single_exp
from carrace_gym.learn.fast.network import Matrix, Network, backward, forward

LOSSES = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-5


class Experience(NamedTuple):
    """A rollout. A slice is one step of one group of envs, and each array has a row a slice."""

    inputs: Matrix  # (slices, inputs, envs); all others are (slices, envs)
    actions: NDArray[np.int64]
    log_probabilities: Matrix
    values: Matrix
    rewards: Matrix
    ends: Matrix  # 1 where the step ended an episode
    advantages: Matrix


class LossWeights(NamedTuple):
    clip_range: float
    value: float
    entropy: float


@array_kernel
def _softmax(heads: Matrix) -> tuple[Matrix, Matrix]:
    """Each action's probability, and the logarithm of the sum that they were divided by."""
    actions, samples = len(heads) - 1, heads.shape[1]
    chances, top = np.empty((actions, samples), np.float32), heads[0].copy()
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
    left, chosen = draws.copy(), np.zeros(len(draws), np.int32)
    for action in range(len(chances) - 1):
        for sample in range(len(draws)):
            left[sample] -= chances[action, sample]
            chosen[sample] += left[sample] >= 0
    for sample in range(len(draws)):
        experience.actions[at, sample] = chosen[sample]
        experience.log_probabilities[at, sample] = heads[chosen[sample], sample] - log_total[sample]
        experience.values[at, sample] = heads[-1, sample]


@array_kernel
def estimate_advantages(
    experience: Experience, first: int, stop: int, last_values: Matrix, gamma: float, trace: float
) -> None:
    """Generalised advantage estimation over the slices of one group. `trace` is its lambda."""
    next_values, following = last_values, np.zeros(len(last_values), np.float32)
    for at in range(stop - 1, first - 1, -1):
        values, advantages = experience.values[at], experience.advantages[at]
        for env in range(len(values)):
            discount = single(gamma) * (single(1) - experience.ends[at, env])
            surprise = experience.rewards[at, env] + discount * next_values[env] - values[env]
            advantages[env] = surprise + discount * single(trace) * following[env]
        next_values, following = values, advantages


@array_kernel
def _loss_at_heads(
    heads: Matrix,
    experience: Experience,
    at: int,
    advantages: Matrix,
    weights: LossWeights,
    share: float,
    errors: Matrix,
    losses: Matrix,
) -> None:
    """Fill `errors` with the gradient of one slice's part of the loss. Each sample has `share`."""
    chances, log_total = _softmax(heads)
    samples, clip = heads.shape[1], single(weights.clip_range)
    entropy, pull = np.zeros(samples, np.float32), np.empty(samples, np.float32)
    for action in range(len(chances)):
        for sample in range(samples):
            entropy[sample] -= chances[action, sample] * (heads[action, sample] - log_total[sample])
    actions, before = experience.actions[at], experience.log_probabilities[at]
    for sample in range(samples):
        pull[sample] = heads[actions[sample], sample] - log_total[sample] - before[sample]
    policy = value = divergence = clipped = single(0)
    for sample in range(samples):
        ratio = single_exp(pull[sample])
        divergence += ratio - single(1) - pull[sample]
        clipped += single(1) if abs(ratio - single(1)) > clip else single(0)
        gain = advantages[sample] * ratio
        limited = advantages[sample] * min(max(ratio, single(1) - clip), single(1) + clip)
        policy -= min(gain, limited)
        pull[sample] = single(share) * gain if gain <= limited else single(0)
    values, raw = experience.values[at], experience.advantages[at]
    for sample in range(samples):
        miss = heads[-1, sample] - values[sample] - raw[sample]
        errors[-1, sample] = single(2 * weights.value * share) * miss
        value += miss * miss
    bonus = single(weights.entropy * share)
    for action in range(len(chances)):
        for sample in range(samples):
            spread = heads[action, sample] - log_total[sample] + entropy[sample]
            errors[action, sample] = chances[action, sample] * (pull[sample] + bonus * spread)
    for sample in range(samples):
        errors[actions[sample], sample] -= pull[sample]
    for index, total in enumerate((policy, value, -entropy.sum(), divergence, clipped)):
        losses[index] = share * total


@array_kernel
def loss_gradients(
    network: Network,
    experience: Experience,
    batch: NDArray[np.int64],
    first: int,
    stop: int,
    weights: LossWeights,
    gradients: Matrix,
    losses: Matrix,
) -> None:
    """For the slices `batch[first:stop]` of a minibatch, fill those rows of the last two arrays."""
    envs = experience.values.shape[1]
    count, total, squares = len(batch) * envs, 0.0, 0.0
    for at in batch:
        for advantage in experience.advantages[at]:
            total, squares = total + advantage, squares + np.float64(advantage) ** 2
    mean, deviation = (
        total / count,
        math.sqrt(max(squares - total**2 / count, 0) / max(count - 1, 1)),
    )
    units = np.empty((network.widths[1:].sum(), envs), np.float32)
    errors = np.empty_like(units)
    for row in range(first, stop):
        at = batch[row]
        advantages = (experience.advantages[at] - single(mean)) * single(1 / (deviation + 1e-8))
        heads = forward(network, experience.inputs[at], units)
        at_heads = errors[len(units) - len(heads) :]
        _loss_at_heads(heads, experience, at, advantages, weights, 1 / count, at_heads, losses[row])
        backward(network, experience.inputs[at], units, errors, gradients[row])


@array_kernel
def adam_step(
    parameters: Matrix, gradients: Matrix, moments: Matrix, step: int, rate: float, longest: float
) -> None:
    """One step, counted from 1, along the sum of the rows of `gradients`, cut to `longest`."""
    gradient, squares = gradients[0], single(0)
    for row in range(1, len(gradients)):
        for index in range(len(gradient)):
            gradient[index] += gradients[row, index]
    for index in range(len(gradient)):
        squares += gradient[index] * gradient[index]
    cut = single(min(1.0, longest / (math.sqrt(squares) + 1e-6)))
    size, correction = single(rate / (1 - _BETA_1**step)), single(1 / (1 - _BETA_2**step))
    means, variances = moments[0], moments[1]
    for index in range(len(gradient)):
        slope = cut * gradient[index]
        means[index] += single(1 - _BETA_1) * (slope - means[index])
        variances[index] += single(1 - _BETA_2) * (slope * slope - variances[index])
        spread = math.sqrt(variances[index] * correction) + single(_EPSILON)
        parameters[index] -= size * means[index] / spread
