"""Building a Stable-Baselines3 model."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.learn.acceleration import use_quick_tanh
from carrace_gym.learn.settings import MOST_STORED_STEPS, NetworkTraining, check_rollout_size
from carrace_gym.learn.symmetric_policy import SymmetricPolicy
from carrace_gym.validation.checks import Fraction, checked, look_up, real_number, whole_number

_ALGORITHMS: dict[str, Callable[..., BaseAlgorithm]] = {
    "ppo": PPO,
    "a2c": A2C,
    "dqn": DQN,
    "sac": SAC,
    "td3": TD3,
}
_ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}
_NOT_TUNABLE = {"learning_rate", "verbose", "seed", "_init_setup_model"}
_OPTIONAL_NUMBERS = {"target_kl": 0.0, "clip_range_vf": 0.0}  # their defaults are None
_TD3_NOISE = 0.3
_MOST = {"buffer_size": MOST_STORED_STEPS, "n_steps": 100_000, "batch_size": 1_000_000}


def check_model_settings(training: NetworkTraining) -> None:
    parameters = inspect.signature(_ALGORITHMS[training.algorithm]).parameters
    usual = {name: _OPTIONAL_NUMBERS.get(name, each.default) for name, each in parameters.items()}
    defaults = {
        name: default
        for name, default in usual.items()
        if name not in _NOT_TUNABLE and isinstance(default, int | float)
    }
    for name, value in training.model.items():
        default = look_up(f"{training.algorithm} setting", name, defaults)
        if isinstance(default, bool):
            checked(name, value, bool)
        elif name in ("gamma", "gae_lambda"):
            checked(name, value, Fraction)
        elif isinstance(default, int) and name != "max_grad_norm":
            least = 0 if name == "learning_starts" else 1
            whole_number(name, value, least, _MOST.get(name))
        else:
            real_number(name, value, least=0)
    rollout = training.model.get("train_freq" if "train_freq" in defaults else "n_steps", 1)
    check_rollout_size(rollout, training.n_envs)


def policy_arguments(family: Mlp) -> dict[str, Any]:
    """What an algorithm's constructor needs for a policy of this shape."""
    layers = {"net_arch": list(family.hidden), "activation_fn": _ACTIVATIONS[family.activation]}
    return {
        "policy": SymmetricPolicy if family.symmetric else "MlpPolicy",
        "policy_kwargs": layers,
        "device": "cpu",  # networks this small run slower on a GPU
    }


def build_model(training: NetworkTraining, env: VecEnv) -> BaseAlgorithm:
    check_model_settings(training)
    # TD3's policy draws nothing itself.
    noise = NormalActionNoise(np.zeros(2), np.full(2, _TD3_NOISE))
    exploration = {"action_noise": noise} if training.algorithm == "td3" else {}
    try:
        model = _ALGORITHMS[training.algorithm](
            env=env,
            learning_rate=LinearSchedule(training.learning_rate, training.final_learning_rate, 1),
            seed=training.seed,
            **policy_arguments(training.family),
            **training.model,
            **exploration,
        )
    except AssertionError as error:
        raise ValueError(f"Stable-Baselines3 refuses these settings: {error}") from None
    use_quick_tanh(model.policy)
    return model
