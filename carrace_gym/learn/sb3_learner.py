"""Stable-Baselines3 as the learner of a training run."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.envs.sb3 import make_sb3_vec_env
from carrace_gym.io.files import atomic
from carrace_gym.learn.settings import Training
from carrace_gym.learn.views import View
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.runtime.threads import checked_threads

with needs_extra("learn"):
    import torch
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.logger import Logger, configure
    from stable_baselines3.common.utils import FloatSchedule

    from carrace_gym.learn.acceleration import torch_set_for_small_networks
    from carrace_gym.learn.export import compiled_policy
    from carrace_gym.learn.models import build_model, load_checkpoint, save_checkpoint


class Sb3Learner:
    checkpoint_file: ClassVar[str] = "checkpoint.pt"
    libraries: ClassVar[tuple[str, ...]] = ("stable-baselines3", "torch")

    def __init__(self, training: Training, threads: int | None) -> None:
        self._training, self.threads = training, checked_threads(threads or 1)
        self._env = make_sb3_vec_env(
            n_envs=training.n_envs, reward=training.reward, opponent=[None], config=training.config
        )
        with torch_set_for_small_networks(self.threads):
            self._model = build_model(training, self._env)

    @property
    def steps(self) -> int:
        return self._model.num_timesteps

    @steps.setter
    def steps(self, steps: int) -> None:
        self._model.num_timesteps = steps
        if hasattr(self._model, "learning_starts"):  # a replay buffer must fill again
            self._model.learning_starts += steps

    def policy(self, made: Mapping[str, Any] | None = None) -> Controller:
        return compiled_policy(self._model, View(self._training.config.layout), made)

    def set_opponents(self, pool: Sequence[Agent | None]) -> None:
        self._env.set_opponent(pool)

    def learn(self, first_seed: int, logs: Path | None, after_update: Callable[[], float]) -> None:
        model, remaining = self._model, self._training.steps - self.steps
        self._env.seed(first_seed)
        model.set_logger(configure(str(logs), ["tensorboard"]) if logs else Logger(None, []))
        with torch_set_for_small_networks(self.threads), contextlib.closing(model.logger):
            if after_update() < 1:
                with contextlib.suppress(_RunIsOverError):
                    model.learn(
                        remaining,
                        _Progress(after_update, self._training),
                        reset_num_timesteps=False,
                    )
            after_update()

    def save(self, path: Path, progress: Mapping[str, Any], past_selves: Any) -> None:
        save_checkpoint(path, self._model, rivals=torch.from_numpy(past_selves), **progress)

    def load(self, path: Path) -> tuple[dict[str, Any], Any]:
        stored = load_checkpoint(path, self._model)
        return stored, stored["rivals"].numpy()

    def finish(self, folder: Path) -> None:
        with atomic(folder / "model.zip") as partial:
            # Stored, DQN's choice of buffer would override its n_steps at the next load.
            self._model.save(partial, exclude=["replay_buffer_class", "replay_buffer_kwargs"])


class _RunIsOverError(Exception):
    """A callback has no other way to end training between two rollouts."""


class _Progress(BaseCallback):
    def __init__(self, after_update: Callable[[], float], training: Training) -> None:
        super().__init__()
        self._after_update, self._training = after_update, training

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        model, done = self.model, self._after_update()
        if done >= 1:
            raise _RunIsOverError
        if self._training.seconds is not None and done > 0:
            # The learning rate, and DQN's exploration, are to follow the clock.
            model.lr_schedule = FloatSchedule(self._training.learning_rate_at(done))
            model._total_timesteps = round(model.num_timesteps / done)
