"""Stable-Baselines3 as its own first example uses it."""

import gymnasium as gym
import stable_baselines3
import torch

from carrace_gym.agents.controller import Controller
from carrace_gym.learn.export import from_sb3


def train_stock(algorithm: str, steps: int, seed: int, env_id: str) -> Controller:
    torch.set_num_threads(1)
    env = gym.make(env_id)
    model = getattr(stable_baselines3, algorithm)("MlpPolicy", env, seed=seed).learn(steps)
    return from_sb3(model)
