"""A run's checkpoint: plain data with arrays in it, in one file that is read without pickle."""

import json
import pickle
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.io import migrations
from carrace_gym.io.files import atomic
from carrace_gym.io.formats import Format

CHECKPOINT = Format("checkpoint", 1, ("steps", "seconds", "history", "past_selves", "learner"))
DAMAGE = (AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError)


def _packed(value: object, arrays: dict[str, np.ndarray | np.generic]) -> object:
    """The value for JSON, in which each object has one key that says what it is."""
    if hasattr(value, "detach"):
        return {"tensor": _packed(value.detach().cpu().numpy(), arrays)}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        name = str(len(arrays))
        arrays[name] = value
        return {"array" if isinstance(value, np.ndarray) else "number": name}
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return {"generator": value.bit_generator.state}
    if isinstance(value, Mapping):
        return {"dict": [_packed(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, list | tuple):
        # Long lists are of floats, which need no call.
        items = [each if type(each) is float else _packed(each, arrays) for each in value]
        return items if isinstance(value, list) else {"tuple": items}
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(
        "A checkpoint holds numbers, text, lists, dicts, arrays, tensors and numpy's default "
        f"generators, and not a {type(value).__name__}."
    )


def _unpacked(value: object, arrays: Mapping[str, np.ndarray]) -> Any:
    match value:
        case list():
            return [_unpacked(each, arrays) for each in value]
        case {"tuple": items}:
            return tuple(_unpacked(items, arrays))
        case {"dict": pairs}:
            return dict(_unpacked(pairs, arrays))
        case {"array": name}:
            return arrays[name]
        case {"number": name}:
            return arrays[name][()]
        case {"tensor": array}:  # the learner that made it has imported torch
            return sys.modules["torch"].from_numpy(_unpacked(array, arrays))
        case {"generator": state}:
            generator = np.random.default_rng()
            generator.bit_generator.state = state
            return generator
    return value


def is_storable(value: object) -> bool:
    try:
        _packed(value, {})
    except ValueError:
        return False
    return True


def write_checkpoint(path: Path, content: Mapping[str, object]) -> None:
    arrays: dict[str, np.ndarray | np.generic] = {}
    text = json.dumps(_packed(CHECKPOINT.labelled(content), arrays))
    with atomic(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, content=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_checkpoint(path: Path) -> dict[str, Any] | None:
    """None if the run has made none."""
    try:
        if not path.exists():
            return migrations.checkpoint_beside(path)
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if "progress" in arrays:
                return migrations.fast_ppo_checkpoint(arrays)
            return CHECKPOINT.checked(_unpacked(json.loads(arrays["content"].tobytes()), arrays))
    except (*DAMAGE, pickle.UnpicklingError, zipfile.BadZipFile) as error:
        reason = f"it is damaged, or holds more than data ({str(error)[:200]})."
        raise CHECKPOINT.refusal(path, reason) from None
