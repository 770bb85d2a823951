"""A training run: Stable-Baselines3 on the native vector env, with checkpoints."""

import os
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import read_agent, save_agent
from carrace_gym.envs.sb3 import make_sb3_vec_env
from carrace_gym.io.files import atomic
from carrace_gym.io.formats import as_stored
from carrace_gym.io.run_folder import CHECKPOINT_SECONDS, Run, working_in
from carrace_gym.learn.settings import Training, training_from
from carrace_gym.learn.views import View
from carrace_gym.reports.conditions import SELF
from carrace_gym.runs.settings import Point, Report, record_of, settings_to_run
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.circuit_observation import RANGEFINDERS
from carrace_gym.sim.config import ground_type
from carrace_gym.sim.seeds import Purpose, race_seeds
from carrace_gym.validation.checks import whole_number

with needs_extra("learn"):
    import torch
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.logger import Logger, configure

    from carrace_gym.learn.acceleration import torch_set_for_small_networks
    from carrace_gym.learn.export import compiled_policy
    from carrace_gym.learn.models import build_model, load_checkpoint, save_checkpoint

_CHECKPOINT_FILE = "checkpoint.pt"
_PAST_SELVES = 4  # "self" is any of the latest copies, so that old tricks are not forgotten


def run_training(
    folder: str | os.PathLike[str],
    settings: Mapping[str, Any] | None = None,
    *,
    threads: int = 1,
    report: Report | None = None,
) -> Controller:
    """Train an agent with Stable-Baselines3.

    Args:
        folder: A new folder for the run; or, with no settings, that of a run to resume.
        settings: As in a recipe: `algorithm`, `steps`, `reward`, the race's options and more.
        threads: For torch.
        report: As for `run_evolution`.

    Returns:
        The policy as a compiled agent, saved as `agent.json`. The model is in `model.zip`.
    """
    run = Run(folder)
    if (chosen := settings_to_run(run, "train", settings)) is None:
        return read_agent(run.agent_file)
    training = training_from(chosen)
    with torch_set_for_small_networks(whole_number("threads", threads, least=1)):
        trainer = _Trainer(run, training, resuming=settings is None, report=report)
        record, files = record_of(training, run, resuming=settings is None)
        trainer.made |= record
        if settings is not None:
            run.begin("train", trainer.made, files)
        with working_in(run.folder):
            return trainer.finish()


class _Trainer(BaseCallback):
    def __init__(self, run: Run, training: Training, resuming: bool, report: Report | None) -> None:
        super().__init__()
        self.run, self.training, self.report = run, training, report
        self.made: dict[str, Any] = {
            "method": training.algorithm,
            "versions": versions("stable-baselines3", "torch"),
        }
        self.fixed = training.fixed_opponents()
        self.env = make_sb3_vec_env(
            n_envs=training.n_envs, reward=training.reward, config=training.config
        )
        self.model = build_model(training, self.env, training.seed)
        self.history: list[Point] = []
        self.past_selves: list[Controller] = []
        self.seconds = 0.0
        self.checkpoint = run.folder / _CHECKPOINT_FILE
        if resuming and self.checkpoint.exists():
            self._resume()
        elif training.start_from is not None:
            self._take_over(Run(training.start_from))
        self.past_selves = self.past_selves or [self._policy()]
        self._choose_opponents()

    def _policy(self, made: Mapping[str, Any] | None = None) -> Controller:
        return compiled_policy(self.model, View(self.training.config.layout), made)

    def _take_over(self, earlier: Run) -> None:
        theirs = earlier.settings("train")
        for name in ("hidden", "activation", "symmetric"):
            if theirs.get(name) != as_stored(getattr(self.training, name)):
                raise ValueError(
                    f"To start from {earlier.folder}, set {name} to its {theirs.get(name)!r}."
                )
        ground, layout = ground_type(theirs.get("circuit")), self.training.config.layout
        count = theirs.get("rangefinders") or RANGEFINDERS[0]
        if not isinstance(self.training.config.ground, ground) or layout.rangefinders not in (
            0,
            count,
        ):
            raise ValueError(
                f"{earlier.folder} was trained on another observation than that of {layout}."
            )
        load_checkpoint(earlier.folder / _CHECKPOINT_FILE, self.model)

    def _resume(self) -> None:
        stored = load_checkpoint(self.checkpoint, self.model)
        self.model.num_timesteps = stored["steps"]
        self.history, self.seconds = stored["history"], stored["seconds"]
        family = self._policy().family
        self.past_selves = [Controller(family, genome.numpy()) for genome in stored["rivals"]]
        if hasattr(self.model, "learning_starts"):  # DQN's replay buffer must fill again
            self.model.learning_starts += stored["steps"]

    def _choose_opponents(self) -> None:
        pool = [
            past_self if name == SELF else self.fixed[name]
            for past_self in self.past_selves
            for name in self.training.opponents
        ]
        self.env.env_method("set_opponent", pool)

    def finish(self) -> Controller:
        training, model = self.training, self.model
        self.steps_seen = model.num_timesteps
        # A resumed run meets new races.
        self.env.seed(int(race_seeds(training.seed, 1, Purpose.TRAINING, model.num_timesteps)[0]))
        logs = str(self.run.folder / "tensorboard")
        model.set_logger(
            configure(logs, ["tensorboard"]) if training.tensorboard else Logger(None, [])
        )
        if not self.history:
            self._add_point()
        self.clock = self.saved_at = time.perf_counter()
        try:
            if model.num_timesteps < training.steps:
                model.learn(training.steps - model.num_timesteps, self, reset_num_timesteps=False)
        finally:
            model.logger.close()
        self._on_rollout_start()
        self._save()
        with atomic(self.run.folder / "model.zip") as partial:
            # Stored, DQN's choice of buffer would override its n_steps at the next load.
            model.save(partial, exclude=["replay_buffer_class", "replay_buffer_kwargs"])
        agent = self._policy(self.made | {"steps": model.num_timesteps})
        save_agent(agent, self.run.agent_file)
        return agent

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        """The networks have just been updated."""
        training, before, steps = self.training, self.steps_seen, self.model.num_timesteps
        self.steps_seen = steps
        self.seconds += time.perf_counter() - self.clock
        interval = training.self_play_interval
        if SELF in training.opponents and steps // interval > before // interval:
            self.past_selves = [*self.past_selves, self._policy()][-_PAST_SELVES:]
            self._choose_opponents()
        if training.is_curve_point(before / training.steps, steps / training.steps):
            self._add_point()
        if time.perf_counter() - self.saved_at > CHECKPOINT_SECONDS:
            self._save()
        if self.report:
            self.report(min(steps / training.steps, 1), self.history[-1])
        self.clock = time.perf_counter()  # measuring and saving do not count as training time

    def _add_point(self) -> None:
        agent, steps = self._policy(), self.model.num_timesteps
        self.history.append(
            self.training.curve_point(agent, steps, self.seconds, torch.get_num_threads())
        )

    def _save(self) -> None:
        past_selves = torch.from_numpy(
            np.stack([past_self.genome for past_self in self.past_selves])
        )
        save_checkpoint(
            self.checkpoint,
            self.model,
            seconds=self.seconds,
            history=self.history,
            rivals=past_selves,
        )
        self.run.save_history(self.history)
        self.saved_at = time.perf_counter()
