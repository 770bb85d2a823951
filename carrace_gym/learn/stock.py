"""Stable-Baselines3 as its own first example uses it."""

import gymnasium as gym
import numpy as np
import stable_baselines3
import torch

from carrace_gym.agents.controller import Controller
from carrace_gym.learn.export import from_sb3

_LAST_RACES = 20


def train_stock(
    algorithm: str, steps: int, seed: int, env_id: str
) -> tuple[Controller, float | None]:
    """The agent, and the mean return of its last training races."""
    torch.set_num_threads(1)
    if algorithm == "SAC":  # its wide layers take a third longer on oneDNN than on plain BLAS
        torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    env = gym.make(env_id)
    model = getattr(stable_baselines3, algorithm)("MlpPolicy", env, seed=seed).learn(steps)
    returns = [episode["r"] for episode in model.ep_info_buffer][-_LAST_RACES:]
    return from_sb3(model), float(np.mean(returns)) if returns else None
