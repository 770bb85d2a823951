"""Stable-Baselines3 as the learner of a training run."""

import functools
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.family import Genome
from carrace_gym.envs.sb3 import make_sb3_vec_env
from carrace_gym.io.files import atomic
from carrace_gym.learn.settings import NetworkTraining
from carrace_gym.learn.views import View
from carrace_gym.runs.learner import Learner, Task
from carrace_gym.runtime.extras import needs_extra

with needs_extra("learn"):
    from stable_baselines3.common.logger import Logger, configure

    from carrace_gym.learn.acceleration import torch_set_for_small_networks
    from carrace_gym.learn.export import compiled_policy, put_network
    from carrace_gym.learn.models import build_model

_OWN_PROGRESS = "_update_current_progress_remaining"


class Sb3Learner(Learner):
    libraries = ("stable-baselines3", "torch")

    def __init__(self, task: Task, training: NetworkTraining, folder: Path) -> None:
        super().__init__(task)
        self.name = training.algorithm
        self._logs = folder / "tensorboard" if training.tensorboard else None
        self._env = make_sb3_vec_env(n_envs=training.n_envs, opponent=[None], config=task.config)
        task.follow(self._env.native)
        with torch_set_for_small_networks(task.threads):
            self._model: Any = build_model(training, self._env)  # the algorithms differ in parts
        # Its schedules are to follow the run's budget, and not that of one call of `learn`.
        setattr(self._model, _OWN_PROGRESS, lambda *_: None)

    def advance(self) -> int:
        model = self._model
        task = self.task
        if model._last_obs is None:  # this is its first rollout, in a new run or a resumed one
            model.num_timesteps = task.steps_done
            if hasattr(model, "learning_starts"):  # a replay buffer must fill again
                model.learning_starts += task.steps_done
            self._env.seed(task.first_seed(self._env.num_envs))
            model.set_logger(self._logger)
        model._current_progress_remaining = 1 - task.done
        with torch_set_for_small_networks(task.threads):
            model.learn(1, reset_num_timesteps=False)  # one rollout, and the update from it
        return int(model.num_timesteps - task.steps_done)

    @functools.cached_property
    def _logger(self) -> Logger:
        logger = configure(str(self._logs), ["tensorboard"]) if self._logs else Logger(None, [])
        weakref.finalize(self, logger.close)
        return logger

    def log_scalars(self, scalars: Mapping[str, float]) -> None:
        for name, value in scalars.items():
            self._logger.record(f"curve/{name}", value)
        self._logger.dump(self.task.steps_done)

    def agent(self) -> Controller:
        return compiled_policy(self._model, View(self.task.config.layout), made={})

    def adopt(self, genome: Genome) -> None:
        put_network(self._model, Controller(self.agent().family, genome))

    def state(self) -> dict[str, object]:
        entropy = getattr(self._model, "log_ent_coef", None)
        return {"parameters": self._model.get_parameters(), "log_ent_coef": entropy}

    def restore(self, state: dict[str, Any]) -> None:
        self._model.set_parameters(state["parameters"])
        if getattr(self._model, "log_ent_coef", None) is not None:
            self._model.log_ent_coef.data.copy_(state["log_ent_coef"])

    def finish(self, folder: Path, made: Mapping[str, object]) -> Controller:
        # Stored, DQN's choice of buffer would override its n_steps at the next load.
        left_out = ["replay_buffer_class", "replay_buffer_kwargs", _OWN_PROGRESS]
        with atomic(folder / "model.zip") as partial:
            self._model.save(partial, exclude=left_out)
        return self.agent()
