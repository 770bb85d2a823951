"""PPO's arithmetic: advantages, the loss's gradient, and Adam.

Each follows Stable-Baselines3, and is tested against it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import array_kernel, variant
from carrace_gym.jit.maths import single, single_exp
from carrace_gym.learn.fast.network import Matrix, Network, backward, forward

Actions: TypeAlias = NDArray[np.number]  # whole numbers for keys, or float32 for sticks

LOSSES = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-5


class Experience(NamedTuple):
    """A rollout. A slice is one step of one group of envs, and each array has a row a slice."""

    inputs: Matrix  # (slices, inputs, envs); all others are (slices, envs)
    actions: Actions  # (slices, envs), or if they are continuous (slices, 2, envs)
    log_probabilities: Matrix
    values: Matrix
    rewards: Matrix
    ends: Matrix  # 1 where the step ended an episode
    advantages: Matrix


class LossWeights(NamedTuple):
    clip_range: float
    value: float
    entropy: float


class SliceStep(NamedTuple):
    """What goes into the gradient of one slice's part of the loss, and where that goes."""

    advantages: Matrix  # normalised
    weights: LossWeights
    share: float  # of each sample in its minibatch
    errors: Matrix  # the gradient by the heads
    losses: Matrix


class PolicyKind(NamedTuple):
    """How the heads above the value's give an action, and how they learn."""

    heads: int
    action_shape: tuple[int, ...]  # in one env
    action_type: type[np.number]
    draws: Callable[..., Matrix]  # the method of numpy's generator that gives one for each action
    choose_actions: Callable[..., None]
    loss_gradients: Callable[..., None]


@array_kernel
def estimate_advantages(
    experience: Experience, first: int, stop: int, last_values: Matrix, gamma: float, trace: float
) -> None:
    """Generalised advantage estimation over the slices of one group. `trace` is its lambda."""
    next_values = last_values
    following = np.zeros(len(last_values), np.float32)
    for at in range(stop - 1, first - 1, -1):
        values, advantages = experience.values[at], experience.advantages[at]
        for env in range(len(values)):
            discount = single(gamma) * (single(1) - experience.ends[at, env])
            surprise = experience.rewards[at, env] + discount * next_values[env] - values[env]
            advantages[env] = surprise + discount * single(trace) * following[env]
        next_values, following = values, advantages


@array_kernel
def surrogate_pull(
    pull: Matrix,
    entropy: Matrix,
    heads: Matrix,
    experience: Experience,
    at: int,
    step: SliceStep,
) -> None:
    """What any kind of policy shares: fill in the value's errors, and the losses.

    `pull` has each sample's log-probability less its old one, and becomes the gradient of the
    clipped objective by that.
    """
    advantages, weights, share, errors, losses = step
    samples = heads.shape[1]
    clip = single(weights.clip_range)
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
    for index, total in enumerate((policy, value, -entropy.sum(), divergence, clipped)):
        losses[index] = share * total


def loss_gradients_by(name: str, errors_at_heads: Callable[..., None]) -> Callable[..., None]:
    """Make the kernel that differentiates a minibatch, for one kind of policy."""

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
        """For the slices `batch[first:stop]`, fill those rows of the last two arrays."""
        envs = experience.values.shape[1]
        count = len(batch) * envs
        total = squares = 0.0
        for at in batch:
            for advantage in experience.advantages[at]:
                total += advantage
                squares += np.float64(advantage) ** 2
        mean = total / count
        deviation = math.sqrt(max(squares - total**2 / count, 0) / max(count - 1, 1))
        units = np.empty((network.widths[1:].sum(), envs), np.float32)
        errors = np.empty_like(units)
        for row in range(first, stop):
            at = batch[row]
            advantages = (experience.advantages[at] - single(mean)) * single(1 / (deviation + 1e-8))
            heads = forward(network, experience.inputs[at], units)
            at_heads = errors[len(units) - len(heads) :]
            step = SliceStep(advantages, weights, 1 / count, at_heads, losses[row])
            errors_at_heads(heads, experience, at, step)
            backward(network, experience.inputs[at], units, errors, gradients[row])

    return array_kernel(variant(name, loss_gradients))


@array_kernel
def adam_step(
    parameters: Matrix, gradients: Matrix, moments: Matrix, step: int, rate: float, longest: float
) -> None:
    """One step, counted from 1, along the sum of the rows of `gradients`, cut to `longest`."""
    gradient = gradients[0]
    squares = single(0)
    for row in range(1, len(gradients)):
        for index in range(len(gradient)):
            gradient[index] += gradients[row, index]
    for index in range(len(gradient)):
        squares += gradient[index] * gradient[index]
    cut = single(min(1.0, longest / (math.sqrt(squares) + 1e-6)))
    size = single(rate / (1 - _BETA_1**step))
    correction = single(1 / (1 - _BETA_2**step))
    means, variances = moments[0], moments[1]
    for index in range(len(gradient)):
        slope = cut * gradient[index]
        means[index] += single(1 - _BETA_1) * (slope - means[index])
        variances[index] += single(1 - _BETA_2) * (slope * slope - variances[index])
        spread = math.sqrt(variances[index] * correction) + single(_EPSILON)
        parameters[index] -= size * means[index] / spread
