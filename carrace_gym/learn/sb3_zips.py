"""Reading a Stable-Baselines3 zip with no unpickling, so that nothing in it can run."""

import base64
import contextlib
import io
import itertools
import json
import pickle
import pickletools
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.io.formats import LARGEST_FILE
from carrace_gym.learn.networks import POLICY_KINDS, network_of
from carrace_gym.learn.views import (
    WRAPPER_ADVICE,
    Parts,
    View,
    are_own_frames,
    check_last_seen,
    known_from_spaces,
    model_agent,
    view_of_frames,
    view_of_sensors,
    with_stack_of,
)
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.car.actions import KEYS, STICKS, ActionSpec

with needs_extra("learn"):
    import torch

    from carrace_gym.learn.pixel_policies import pixel_policy

Stored: TypeAlias = Mapping[str, Any]  # a zip's JSON `data`, or one of the objects in that

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    json.JSONDecodeError,
    UnicodeDecodeError,
    EOFError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
)


def read_zip(path: Path) -> Agent:
    """A compiled agent if the policy is a plain network, and else one that runs on torch."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = (archive.getinfo(name).file_size for name in ("data", "policy.pth"))
            if sum(sizes) > LARGEST_FILE:
                raise ValueError(f"The policy in {path} is larger than {LARGEST_FILE >> 20} MiB.")
            return _agent(path, json.loads(archive.read("data")), archive.read("policy.pth"))
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged, or is no Stable-Baselines3 zip: {error}") from None


def _agent(path: Path, data: Stored, weights: bytes) -> Agent:
    module = data["policy_class"]["__module__"]
    algorithm = POLICY_KINDS[module].algorithm if module in POLICY_KINDS else "ALGORITHM"
    space = data["observation_space"]
    actions = _actions(path, data["action_space"])
    steps = data["num_timesteps"]
    made = {"method": "Stable-Baselines3", "steps": steps} | known_from_spaces(
        space, data["action_space"], _episode_lengths(data), steps, data["n_envs"]
    )
    with _or_advice_to_load(path, algorithm):
        tensors = torch.load(io.BytesIO(weights), map_location="cpu", weights_only=True)
    shape = tuple(space.get("_shape") or ())
    view = view_of_frames(data["action_space"]) or view_of_sensors(
        space, shape, _arrays_in(space), str(path), algorithm
    )
    if view.pixels:
        with _or_advice_to_load(path, algorithm):
            policy, fitting_shape = pixel_policy(module, data, tensors, view, actions)
        # A convolution's weights fit frames of several sizes. A stored Dict states no shape.
        shape = shape or fitting_shape
        view = with_stack_of(view, shape, space.get("dtype") or "uint8", str(path))
    has_lost_statistics = bool(data.get("_last_original_obs"))
    with _or_advice_to_load(path, algorithm):
        last_seen = _last_seen(data, view, shape)
    check_last_seen(last_seen, has_lost_statistics, view, str(path), algorithm)
    if view.pixels:
        return model_agent(policy, view, actions, str(path), made)
    with _or_advice_to_load(path, algorithm):
        network = network_of(
            module, data["policy_kwargs"], tensors, actions, data.get("exploration_rate")
        )
        if not network.obstacle(view):
            return network.compiled(view, made)
    agent = model_agent(network, view, actions, str(path), made)
    agent.predict(np.zeros(len(view.layout.entries)))  # weights that do not fit fail now
    return agent


@contextlib.contextmanager
def _or_advice_to_load(path: Path, algorithm: str) -> Iterator[None]:
    try:
        yield
        return
    except pickle.UnpicklingError:
        reason = "its policy.pth holds more than weights"
    except ValueError as error:
        reason = str(error)
    raise ValueError(
        f"Cannot read {path} without unpickling it: {reason}. If you trust the file, load it with "
        f"the algorithm that saved it, and pass the model as the agent: carrace_gym.evaluate("
        f"{algorithm}.load({str(path)!r})). For the command, put that in a .py file as agent = ..."
    )


def _last_seen(data: Stored, view: View, shape: tuple[int, ...]) -> Parts:
    """`shape` is that of its images, if it sees any."""
    if not data.get("_last_obs"):  # it was loaded with an env and saved again, or never trained
        return {}
    arrays = [each for each in _arrays_in(data["_last_obs"]) if len(each) > 1]
    parts: Parts = {}
    if view.has_sensors:
        parts["sensors"] = np.frombuffer(arrays[-1], np.float32).reshape(data["n_envs"], -1)
    if view.pixels:
        images = np.frombuffer(arrays[0], np.uint8)
        if images.size != data["n_envs"] * np.prod(shape):
            raise ValueError("a wrapper has changed the size of its frames")
        # Some versions of NumPy store a transposed array in its first order, with channels last.
        parts["pixels"] = np.moveaxis(images.reshape(-1, *shape[1:], shape[0]), -1, 1)
        if not are_own_frames(parts["pixels"], view.pixels):
            parts["pixels"] = images.reshape(-1, *shape)
    return parts


def _arrays_in(field: Stored) -> list[bytes]:
    """genops only lists a pickle's contents, among which are its arrays' bytes."""
    contents = pickletools.genops(base64.b64decode(field[":serialized:"]))
    return [bytes(each) for _, each, _ in contents if isinstance(each, bytes | bytearray)]


def _episode_lengths(data: Stored) -> list[int]:
    """In the pickle of its last episodes, each length is the number that follows the key "l"."""
    if not data.get("ep_info_buffer"):
        return []
    stored = base64.b64decode(data["ep_info_buffer"][":serialized:"])
    memo: list[object] = []
    values: list[object] = [None]
    for code, value, _ in pickletools.genops(stored):
        if code.name == "MEMOIZE":
            memo.append(values[-1])
        elif code.name != "FRAME":
            values.append(memo[value or 0] if code.name.endswith("GET") else value)
    return [each for key, each in itertools.pairwise(values) if key == "l" and type(each) is int]


def _actions(path: Path, space: Stored) -> ActionSpec:
    if space[":type:"].endswith(".Discrete'>") and str(space.get("start", 0)) == "0":
        return KEYS  # the network's size will show whether there are nine
    if "low" not in space or not all(
        np.full(2, end, np.float32).tobytes() in _arrays_in(space) for end in (-1, 1)
    ):
        raise ValueError(f"{path} has other actions than these envs. {WRAPPER_ADVICE}")
    return STICKS
