"""Turning Stable-Baselines3 models into agents that need no torch."""

import base64
import io
import json
import pickle
import pickletools
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.mlp import Mlp
from carrace_gym.extras import needs_extra
from carrace_gym.formats import LARGEST_FILE
from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.layouts import FIELD_LAYOUT, LAYOUT_OF_WIDTH
from carrace_gym.sim.observation import Obs

with needs_extra("learn"):
    import torch

_SYMMETRIC_POLICY = "carrace_gym.learn.symmetric_policy"
# For the module that defines each policy: its default activation, and its layers' names.
_ACTOR = r"(mlp_extractor\.policy_net\.\d+|action_net)\.weight"
_POLICIES = {
    "stable_baselines3.common.policies": ("tanh", _ACTOR),
    _SYMMETRIC_POLICY: ("tanh", _ACTOR),
    "stable_baselines3.dqn.policies": ("relu", r"(q_net\.q_net\.\d+)\.weight"),
}
_ACTIVATIONS = {
    "<class 'torch.nn.modules.activation.Tanh'>": "tanh",
    "<class 'torch.nn.modules.activation.ReLU'>": "relu",
}
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_DAMAGE = (zipfile.BadZipFile, KeyError, TypeError, AttributeError, RuntimeError, EOFError)


def from_sb3(model: Any, made: Mapping[str, Any] | None = None) -> Controller:
    """The agent that chooses as a PPO, A2C or DQN model with an `MlpPolicy` does."""
    return _convert(
        type(model.policy).__module__,
        model.policy_kwargs,
        model.policy.state_dict(),
        model.get_vec_normalize_env() is not None and model.get_vec_normalize_env().norm_obs,
        made or {"method": type(model).__name__, "steps": model.num_timesteps},
    )


def read_zip(path: Path) -> Controller:
    """Reads only weights, plain text and raw bytes, so nothing in the zip can run."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = (archive.getinfo(name).file_size for name in ("data", "policy.pth"))
            if sum(sizes) > LARGEST_FILE:
                raise ValueError(f"its policy is larger than {LARGEST_FILE >> 20} MiB")
            data = json.loads(archive.read("data"))
            stored = io.BytesIO(archive.read("policy.pth"))
        return _convert(
            data["policy_class"]["__module__"],
            data["policy_kwargs"],
            torch.load(stored, map_location="cpu", weights_only=True),
            _saw_changed_observations(data),
            {"method": "Stable-Baselines3", "steps": data["num_timesteps"]},
        )
    except pickle.UnpicklingError:
        reason = "its policy.pth holds more than weights"
    except ValueError as error:
        reason = str(error).rstrip(".")
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged, or is no Stable-Baselines3 zip: {error}") from None
    raise ValueError(
        f"Cannot read {path} without unpickling it: {reason}. If you trust the file, load it in "
        f"Python and pass the model as the agent: carrace_gym.evaluate(PPO.load({str(path)!r}))"
    )


def _saw_changed_observations(data: Mapping[str, Any]) -> bool:
    """Whether the last observations in a zip are not the env's own, as under VecNormalize.

    The zip does not say, but in a true one the waypoint's cosine and sine make a unit vector.
    """
    (width, *_) = data["observation_space"].get("_shape") or [0]
    if not data.get("_last_obs") or width not in LAYOUT_OF_WIDTH:
        return False  # if it is for another env, its layers will show that
    # genops only lists a pickle's contents, among which are the array's bytes.
    contents = pickletools.genops(base64.b64decode(data["_last_obs"][":serialized:"]))
    raw = max(
        (each for _, each, _ in contents if isinstance(each, bytes | bytearray)),
        key=len,
        default=b"",
    )
    seen = np.frombuffer(raw, np.float32).reshape(-1, width)
    return not np.allclose(np.hypot(seen[:, Obs.WAYPOINT_COS], seen[:, Obs.WAYPOINT_SIN]), 1)


def _convert(
    policy_module: str,
    policy_kwargs: Mapping[str, Any],
    weights: Mapping[str, torch.Tensor],
    normalised: bool,
    made: Mapping[str, Any],
) -> Controller:
    if policy_module not in _POLICIES:
        raise ValueError(f"its policy, from {policy_module}, is no MlpPolicy of PPO, A2C or DQN")
    if str(policy_kwargs.get("features_extractor_class", _FLATTEN)) != _FLATTEN:
        raise ValueError("its policy has a features extractor of its own")
    if normalised:
        raise ValueError("it was trained on changed observations, as under VecNormalize")
    activation, layer_name = _POLICIES[policy_module]
    if "activation_fn" in policy_kwargs:
        activation = _ACTIVATIONS.get(str(policy_kwargs["activation_fn"]), "")
        if not activation:
            raise ValueError(
                f"its activation, {policy_kwargs['activation_fn']}, is not Tanh or ReLU"
            )
    layers = [
        np.vstack([weights[name].cpu().numpy().T, weights[f"{match[1]}.bias"].cpu().numpy()])
        for name in weights
        if (match := re.fullmatch(layer_name, name))
    ]
    hidden = tuple(layer.shape[1] for layer in layers[:-1])
    shapes = [(len(layer) - 1, layer.shape[1]) for layer in layers]
    readings = LAYOUT_OF_WIDTH.get(shapes[0][0] if shapes else 0, FIELD_LAYOUT).name
    family = Mlp(hidden, activation, policy_module == _SYMMETRIC_POLICY, readings=readings)
    if shapes != family.layers:
        raise ValueError(
            f"it is for another env: its layers are {shapes}, and these envs have "
            f"{' or '.join(map(str, LAYOUT_OF_WIDTH))} inputs and {ACTIONS} actions"
        )
    return Controller(family, np.concatenate([layer.ravel() for layer in layers]), made)
