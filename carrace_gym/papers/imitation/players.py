"""Synthetic players to imitate, and how far their steering can be foreseen at all."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.compiling import compiled
from carrace_gym.evaluation.demonstrations import Demonstrations
from carrace_gym.experiments.runner import Runner
from carrace_gym.learn.fast.losses import adam_step
from carrace_gym.learn.fast.network import backward, forward, new_network, new_units
from carrace_gym.papers.imitation.family import INPUTS
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sim.circuits.rewards import lapping
from carrace_gym.sim.observation.readings import Readings
from carrace_gym.sim.rules import STEPS_PER_SECOND

CHATTERING = "aggressive, chattering"
_TRAINED = read_variants("players")
_LAGS = (0, 1, 2, 4, 8)  # steps: what the large network is shown of the past
_HIDDEN, _BATCH, _RATE = (128, 128), 256, 2e-3


def composed(
    before: Readings, after: Readings, top_speed: float = 99.0, training_done: float = 0.0
) -> float:
    """`lapping`, for a driver who steers only when it must, and keeps under a speed."""
    paid = lapping(before, after, 0.05, 0.0, 0.0, 0.7, training_done)
    return float(paid - 0.02 * after.steer**2 - 0.05 * max(after.speed - top_speed, 0.0))


def players(runner: Runner) -> dict[str, Path | str]:
    variants = {
        name: {**own, "reward": compiled(composed).changed(**own.get("reward", {}))}
        for name, own in _TRAINED.items()
    }
    trained = {name: runs[0] for name, runs in runner.runs(variants, seeds=1).items()}
    return {**trained, CHATTERING: "builtin:racer"}


def steering_changes(shown: Demonstrations) -> float:
    """How often, in a second, the nearest steering key changes."""
    return float(np.mean(np.diff(shown.actions % 3) != 0) * STEPS_PER_SECOND)


def _with_history(shown: Demonstrations) -> NDArray[np.float32]:
    """The Elman network's inputs and their recent changes, with a column a step."""
    seen = shown.observations[..., list(INPUTS)]
    steps = np.arange(shown.actions.shape[1])
    parts = [seen - seen[:, np.maximum(steps - lag, 0)] if lag else seen for lag in _LAGS]
    return np.concatenate(parts, axis=-1).reshape(shown.actions.size, -1).T


def large_networks_error(taught: Demonstrations, unseen: Demonstrations, updates: int) -> float:
    """The steering error that is left by a network with over 100 times the Elman's weights."""
    inputs = _with_history(taught)
    tests = _with_history(unseen)
    wanted = taught.commands[..., 0]
    mean = inputs.mean(axis=1, keepdims=True)
    deviation = inputs.std(axis=1, keepdims=True) + 1e-9
    inputs, tests = (np.ascontiguousarray((each - mean) / deviation) for each in (inputs, tests))
    random = np.random.default_rng(0)
    network = new_network(len(inputs), _HIDDEN, 1, True, random)
    units = new_units(network, _BATCH)
    arrays = np.zeros((3, len(network.parameters)), np.float32)  # a gradient, and two moments
    for update in range(updates):
        batch = random.integers(wanted.size, size=_BATCH)
        errors = np.zeros_like(units)
        own = inputs.take(batch, axis=1)
        errors[-2] = (forward(network, own, units)[0] - wanted.flat[batch]) / _BATCH
        backward(network, own, units, errors, arrays[0])
        rate = _RATE * (1 - update / updates)
        adam_step(network.parameters, arrays[:1], arrays[1:], update + 1, rate, 1.0)
    outputs = forward(network, tests, new_units(network, tests.shape[1]))[0].clip(-1, 1)
    return float(np.mean((outputs - unseen.commands[..., 0].ravel()) ** 2))
