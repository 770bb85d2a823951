"""A stored policy that sees pixels, rebuilt from its weights and its plain settings."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Space
from stable_baselines3.common.policies import BasePolicy

from carrace_gym.envs.base import action_space_of
from carrace_gym.learn.networks import ACTIVATION_CLASS
from carrace_gym.learn.views import View
from carrace_gym.sim.car.actions import ActionSpec

# By the module that defines them: the policy for frames, and that for frames and sensors.
_POLICIES = {
    "stable_baselines3.common.policies": ("ActorCriticCnnPolicy", "MultiInputActorCriticPolicy"),
    "stable_baselines3.dqn.policies": ("CnnPolicy", "MultiInputPolicy"),
    "stable_baselines3.sac.policies": ("CnnPolicy", "MultiInputPolicy"),
    "stable_baselines3.td3.policies": ("CnnPolicy", "MultiInputPolicy"),
}
_PLAIN = (
    "net_arch",
    "features_extractor_kwargs",
    "share_features_extractor",
    "n_critics",
    "use_sde",
    "full_std",
    "use_expln",
    "squash_output",
    "clip_mean",
)
_FOR_TRAINING = ("optimizer_class", "optimizer_kwargs", "ortho_init", "log_std_init")
_MOST_CHANNELS = 255


def pixel_policy(
    module: str,
    data: Mapping[str, Any],
    weights: Mapping[str, torch.Tensor],
    view: View,
    actions: ActionSpec,
) -> tuple[BasePolicy, tuple[int, ...]]:
    """The policy of a zip with this `data`, and the shape of its images.

    Raises a ValueError that says why it cannot be rebuilt.
    """
    stored = dict(data["policy_kwargs"])
    if data.get("use_sde"):
        stored["use_sde"] = True
    first_layers = [each for name, each in weights.items() if name.endswith("cnn.0.weight")]
    if module not in _POLICIES or not first_layers or first_layers[0].shape[1] > _MOST_CHANNELS:
        raise ValueError("its policy is not Stable-Baselines3's own CnnPolicy or MultiInputPolicy")
    settings = {name: stored[name] for name in _PLAIN if name in stored}
    if known := ACTIVATION_CLASS.fullmatch(str(stored.get("activation_fn"))):
        settings["activation_fn"] = getattr(torch.nn, known[1])
    if others := stored.keys() - {*settings, *_FOR_TRAINING, ":type:", ":serialized:"}:
        raise ValueError(f"its policy has the setting {min(others)}")
    pixels = view.pixels
    assert pixels is not None
    channels = first_layers[0].shape[1]
    shape = channels, pixels.size, pixels.size
    space: Space[Any] = Box(0, 255, shape, np.uint8)
    if pixels.sensors:
        entries = channels // pixels.shape[2] * len(view.layout.entries)
        space = Dict(pixels=space, sensors=Box(-np.inf, np.inf, (entries,)))
    for_frames, for_both = _POLICIES[module]
    kind = getattr(importlib.import_module(module), for_both if pixels.sensors else for_frames)
    with torch.random.fork_rng([]):  # its first weights must not disturb the user's draws
        policy = kind(space, action_space_of(actions), lr_schedule=lambda _: 0.0, **settings)
        try:
            policy.load_state_dict(weights)
        except RuntimeError:
            raise ValueError("its weights do not fit that policy on the env's own frames") from None
        if settings.get("use_sde"):
            policy.reset_noise()  # as `load` does, with the deviations that it has learned
    return policy, shape
