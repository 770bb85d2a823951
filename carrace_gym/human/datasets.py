"""Recordings as a Minari dataset, for offline reinforcement learning."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from carrace_gym.agents.loading import is_agent_name
from carrace_gym.envs.base import spaces_of
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.rollout.recording import Recording, subjects
from carrace_gym.runtime.extras import needs_extra

with needs_extra("minari"):
    import h5py  # noqa: F401  (Minari would fail later, in the middle of writing)
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.storage import get_dataset_path


def export_minari(recordings: Sequence[Recording], dataset_id: str) -> minari.MinariDataset:
    """An episode for each person in a race; in a race between agents, for the first car."""
    if not re.fullmatch(r"([\w-]{2,}/)*[\w-]+-v\d+", dataset_id):
        raise ValueError(f"A dataset's id looks like carrace/mine-v0, not {dataset_id!r}.")
    if get_dataset_path(dataset_id).exists():
        raise FileExistsError(f"The dataset {dataset_id} exists already. Choose another version.")
    taken = subjects(recordings)
    observation_space, action_space = spaces_of(recordings[0].config)
    if len({(each.config.layout, each.config.actions) for each in recordings}) > 1:
        raise ValueError("A dataset's recordings must all have the same observation and actions.")
    humans = sum(recording.drivers[car].human for recording, car in taken)
    buffers = [_buffer(recording, car) for recording, car in taken]
    with warnings.catch_warnings():
        # Minari asks for an author, an address and a link, which only the user can give.
        warnings.filterwarnings("ignore", r"`\w+` is set to None|env_spec is None")
        return minari.create_dataset_from_buffers(
            dataset_id,
            buffers,
            env=_common_env(taken),
            observation_space=observation_space,
            action_space=action_space,
            algorithm_name=", ".join(sorted({each.drivers[car].name for each, car in taken})),
            description=f"{humans} human and {len(taken) - humans} synthetic races of carrace-gym.",
            data_format="hdf5",
        )


def _buffer(recording: Recording, car: int) -> EpisodeBuffer:
    episode = recording.episode(car)
    steps = np.arange(1, len(episode.actions) + 1)
    return EpisodeBuffer(
        seed=recording.seed % 2**64,
        observations=episode.observations,
        actions=episode.actions,
        rewards=episode.rewards,
        terminations=(steps == len(steps)) & episode.terminated,
        truncations=steps == recording.config.steps,
        infos={"score": np.r_[0, episode.rewards.cumsum()].astype(type(recording.scores[car]))},
    )


def _common_env(taken: Sequence[tuple[Recording, int]]) -> gym.Env[Any, Any] | None:
    """The env that every episode comes from, if there is one that can be made again by name."""
    (first, _), *_ = taken
    opponents = {tuple(driver.name for driver in each.drivers[1:]) for each, _ in taken}
    if len(opponents) > 1 or any(car or each.config != first.config for each, car in taken):
        return None
    others = [driver.name for driver in first.drivers[1:]]
    opponent = others[0] if others else None
    if opponent is None and first.config.num_cars > 2:
        return None
    if opponent and (
        others != [opponent] * (first.config.num_cars - 1) or not is_agent_name(opponent)
    ):
        return None
    env_id = first.config.ground.env_id
    options: dict[str, Any] = first.config.plain() | {
        "opponent": opponent and BUILT_IN + opponent,
        "reward": "score",
    }
    return gym.make(f"carrace_gym:{env_id}", **options)
