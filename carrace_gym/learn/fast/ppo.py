"""Proximal policy optimisation (Schulman et al., 2017) as one loop. It knows nothing of cars.

The envs come in groups of equal size, and one step of one group is a slice. A minibatch is a random
set of slices, so no sample is ever copied. Threads share the groups, and then the slices; the
result does not depend on how many there are.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from carrace_gym.learn.fast.losses import (
    LOSSES,
    Actions,
    Experience,
    LossWeights,
    PolicyKind,
    adam_step,
    estimate_advantages,
)
from carrace_gym.learn.fast.network import Matrix, Network, forward, heads_of, new_units
from carrace_gym.runtime.threads import ThreadTeam
from carrace_gym.validation.checks import Fraction, between
from carrace_gym.validation.settings import Settings

_RIDGE = 1e-3  # it keeps the weights of neurons that seldom fire small


@dataclass(frozen=True, kw_only=True)
class PpoSettings(Settings):
    """The names are those of Stable-Baselines3's PPO."""

    n_steps: Annotated[int, between(1, 100_000)]
    batch_size: Annotated[int, between(1, 1_000_000)]
    n_epochs: Annotated[int, between(1, 1000)]
    gamma: Fraction
    gae_lambda: Fraction
    clip_range: Annotated[float, between(0, 10)]
    ent_coef: Fraction
    final_ent_coef: Fraction | None = None  # to which it falls in a straight line
    vf_coef: Annotated[float, between(0, 100)]
    max_grad_norm: Annotated[float, between(0, 1e9)]


class Endings(NamedTuple):
    """Of a step in which some episodes ended, and were begun anew."""

    ended: NDArray[np.bool_]
    cut_off: NDArray[np.bool_]  # those of them that only ran out of time
    last_inputs: Matrix


class Envs(Protocol):
    """A group of envs."""

    def observe(self, inputs: Matrix) -> None:
        """Fill an array of shape (inputs, envs)."""

    def step(self, actions: Actions) -> tuple[NDArray[np.floating], Endings | None]:
        """Take one slice of `Experience.actions`. Returns the rewards, and any endings."""


class Ppo:
    def __init__(
        self,
        network: Network,
        policy: PolicyKind,
        groups: Sequence[Envs],
        size: int,
        settings: PpoSettings,
        threads: int,
    ) -> None:
        """Each of the `groups` has `size` envs."""
        self.network = network
        self.groups = groups
        self.settings = settings
        self._policy = policy
        self.moments = np.zeros((2, len(network.parameters)), np.float32)
        self.adam_steps = 0
        self._threads = ThreadTeam(threads)
        slices = len(groups) * settings.n_steps
        inputs = np.zeros((slices, network.widths[0], size), np.float32)
        actions = np.zeros((slices, *policy.action_shape, size), policy.action_type)
        others = np.zeros((5, slices, size), np.float32)
        self.experience = Experience(inputs, actions, *others)
        self._slices_a_batch = min(max(round(settings.batch_size / size), 1), slices)
        self._gradients = np.empty((self._slices_a_batch, len(network.parameters)), np.float32)
        self._losses = np.zeros((self._slices_a_batch, len(LOSSES)), np.float32)

    def update(self, random: np.random.Generator, rate: float, done: float) -> dict[str, float]:
        """Collect one rollout and learn from it. Returns the losses of its last minibatch.

        `rate` is the learning rate, and `done` the fraction of the run that has passed.
        """
        settings, experience = self.settings, self.experience
        self._roll_out(random, settings.gae_lambda)
        last = settings.ent_coef if settings.final_ent_coef is None else settings.final_ent_coef
        entropy = settings.ent_coef + done * (last - settings.ent_coef)
        weights = LossWeights(settings.clip_range, settings.vf_coef, entropy)
        for _ in range(settings.n_epochs):
            order = random.permutation(len(experience.values))
            for first in range(0, len(order), self._slices_a_batch):
                batch = order[first : first + self._slices_a_batch]
                self._threads.share(
                    functools.partial(self._differentiate, batch, weights), len(batch)
                )
                self.adam_steps += 1
                adam_step(
                    self.network.parameters,
                    self._gradients[: len(batch)],
                    self.moments,
                    self.adam_steps,
                    rate,
                    settings.max_grad_norm,
                )
        return dict(zip(LOSSES, self._losses[: len(batch)].sum(axis=0).tolist(), strict=True))

    def fit_value(self, random: np.random.Generator) -> dict[str, float]:
        """Collect one rollout, and fit the value's head to its returns. The policy stays as it is.

        A policy that comes with no value needs this first: the errors of a blank head would
        otherwise pull at the trunk, and undo much of what it has learned.
        """
        network, experience = self.network, self.experience
        self._roll_out(random, trace=1.0)
        heads = heads_of(network)
        units = new_units(network, experience.values.shape[1])
        features = np.ones((len(heads), units.shape[1]))  # the last hidden layer, and a bias
        products, targets = np.zeros((len(heads), len(heads))), np.zeros(len(heads))
        returns = experience.values + experience.advantages
        for inputs, own in zip(experience.inputs, returns, strict=True):
            forward(network, inputs, units)
            features[:-1] = np.vstack([inputs, units[: -heads.shape[1]]])[1 - len(heads) :]
            products += features @ features.T
            targets += features @ own
        ridge = _RIDGE * returns.size * np.eye(len(heads))
        heads[:, -1] = np.linalg.solve(products + ridge, targets)
        return {"value_loss": float(np.mean(experience.advantages**2))}

    def _roll_out(self, random: np.random.Generator, trace: float) -> None:
        draws = self._policy.draws(random, self.experience.actions.shape, np.float32)
        self._threads.share(functools.partial(self._collect, draws, trace), len(self.groups))

    def _collect(self, draws: Matrix, trace: float, first_group: int, stop_group: int) -> None:
        network, experience, settings = self.network, self.experience, self.settings
        units = new_units(network, draws.shape[-1])
        last = np.empty_like(experience.inputs[0])
        for group in range(first_group, stop_group):
            envs = self.groups[group]
            first = group * settings.n_steps
            stop = (group + 1) * settings.n_steps
            for at in range(first, stop):
                envs.observe(experience.inputs[at])
                self._policy.choose_actions(network, experience, at, draws[at], units)
                experience.rewards[at], endings = envs.step(experience.actions[at])
                experience.ends[at] = endings.ended if endings else 0
                if endings:  # an episode that was cut off would have gone on, so its future counts
                    future = settings.gamma * forward(network, endings.last_inputs, units)[-1]
                    experience.rewards[at] += future * endings.cut_off
            envs.observe(last)
            values = forward(network, last, units)[-1]
            estimate_advantages(experience, first, stop, values, settings.gamma, trace)

    def _differentiate(
        self, batch: NDArray[np.int64], weights: LossWeights, first: int, stop: int
    ) -> None:
        self._policy.loss_gradients(
            self.network,
            self.experience,
            batch,
            first,
            stop,
            weights,
            self._gradients,
            self._losses,
        )
