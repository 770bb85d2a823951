"""A training run: its budget, self-play, learning curve and checkpoints, for any learner."""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import read_agent, save_agent
from carrace_gym.agents.interface import Agent
from carrace_gym.io.formats import as_stored
from carrace_gym.io.run_folder import CHECKPOINT_SECONDS, Run, working_in
from carrace_gym.learn.fast.learner import FastLearner
from carrace_gym.learn.settings import FAST_PPO, Training, training_from
from carrace_gym.reports.conditions import SELF
from carrace_gym.runs.settings import CurvePoint, Report, record_of, settings_to_run
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.circuit_observation import RANGEFINDERS
from carrace_gym.sim.layouts import layout_of
from carrace_gym.sim.seeds import Purpose, race_seeds


class Learner(Protocol):
    checkpoint_file: ClassVar[str]
    libraries: ClassVar[tuple[str, ...]]  # whose versions a run records
    threads: int
    steps: int  # so far

    def policy(self, made: Mapping[str, Any] | None = None) -> Controller: ...

    def set_opponents(self, pool: Sequence[Agent | None]) -> None: ...

    def learn(self, first_seed: int, logs: Path | None, after_update: Callable[[], float]) -> None:
        """Call `after_update` first and after each update. It gives the fraction done, up to 1."""

    def save(self, path: Path, progress: Mapping[str, Any], past_selves: Any) -> None: ...

    def load(self, path: Path) -> tuple[dict[str, Any], Any]:
        """Take over the networks and the optimiser. Returns the steps and what `save` was given."""

    def finish(self, folder: Path) -> None:
        """Write what else it leaves in the run's folder."""


def run_training(
    folder: str | os.PathLike[str],
    settings: Mapping[str, Any] | None = None,
    *,
    threads: int | None = None,
    report: Report | None = None,
) -> Controller:
    """Train an agent by reinforcement learning: `fast-ppo`, or Stable-Baselines3's algorithms.

    Args:
        folder: A new folder for the run; or, with no settings, that of a run to resume.
        settings: As in a recipe: `algorithm`, `steps` or `seconds`, the race's options and more.
        threads: By default one a core for `fast-ppo`, whose result does not depend on it; else 1.
        report: As for `run_evolution`.

    Returns:
        The policy as a compiled agent, saved as `agent.json`. Stable-Baselines3 adds `model.zip`.
    """
    run = Run(folder)
    if (chosen := settings_to_run(run, "train", settings)) is None:
        return read_agent(run.agent_file)
    training = training_from(chosen)

    trainer = _TrainingRun(run, training, _learner(training, threads), settings is None, report)
    record, files = record_of(training, run, resuming=settings is None)
    trainer.made |= record
    if settings is not None:
        run.begin("train", trainer.made, files)
    with working_in(run.folder):
        return trainer.finish()


def _learner(training: Training, threads: int | None) -> Learner:
    if training.algorithm == FAST_PPO:
        return FastLearner(training, threads)
    from carrace_gym.learn.sb3_learner import Sb3Learner  # needs the learn extra

    return Sb3Learner(training, threads)


class _TrainingRun:
    def __init__(
        self, run: Run, training: Training, learner: Learner, resuming: bool, report: Report | None
    ) -> None:
        self.run, self.training, self.learner, self.report = run, training, learner, report
        self.made: dict[str, Any] = {
            "method": training.algorithm,
            "versions": versions(*learner.libraries),
        }
        self.fixed = training.fixed_opponents()
        self.history: list[CurvePoint] = []
        self.seconds, self.checkpoint = 0.0, run.folder / learner.checkpoint_file
        if resuming and self.checkpoint.exists():
            stored, genomes = learner.load(self.checkpoint)
            learner.steps = stored["steps"]
            self.history = stored["history"]
            self.seconds = stored["seconds"]
            self.past_selves = [Controller(training.family, genome) for genome in genomes]
        else:
            if training.start_from is not None:
                self._take_over(Run(training.start_from))
            self.past_selves = [learner.policy()]
        self._choose_opponents()

    def _take_over(self, earlier: Run) -> None:
        theirs, config = earlier.settings("train"), self.training.config
        if (theirs.get("algorithm") == FAST_PPO) != (self.training.algorithm == FAST_PPO):
            raise ValueError(
                f"To start from {earlier.folder}, set algorithm to its {theirs.get('algorithm')!r}."
            )
        for name in ("hidden", "activation", "symmetric"):
            if theirs.get(name) != as_stored(getattr(self.training, name)):
                raise ValueError(
                    f"To start from {earlier.folder}, set {name} to its {theirs.get(name)!r}."
                )
        rays = (theirs.get("rangefinders") or RANGEFINDERS[0]) if theirs.get("circuit") else 0
        more = (
            theirs.get("road_points", 0),
            theirs.get("nearest_cars", 0),
            theirs.get("observe_physics", False),
        )
        if layout_of(rays, *more) != config.layout:
            raise ValueError(
                f"{earlier.folder} was trained on another observation than that of {config.layout}."
            )
        self.learner.load(earlier.folder / self.learner.checkpoint_file)

    def _choose_opponents(self) -> None:
        names = self.training.opponents
        pool = [
            each if name == SELF else self.fixed[name]
            for each in self.past_selves
            for name in names
        ]
        self.learner.set_opponents(pool)

    def finish(self) -> Controller:
        training, learner = self.training, self.learner
        if not self.history:
            self._add_point()
        self.steps_seen, self.clock, self.saved_at = learner.steps, math.nan, time.perf_counter()
        # A resumed run meets new races.
        first_seed = int(race_seeds(training.seed, 1, Purpose.TRAINING, learner.steps)[0])
        logs = self.run.folder / "tensorboard" if training.tensorboard else None
        learner.learn(first_seed, logs, self._after_update)
        self._save()
        learner.finish(self.run.folder)
        agent = learner.policy(self.made | {"steps": learner.steps})
        save_agent(agent, self.run.agent_file)
        return agent

    def _after_update(self) -> float:
        training, before, steps = self.training, self.steps_seen, self.learner.steps
        done_before = training.fraction_done(before / training.steps, self.seconds)
        if steps > before:
            self.steps_seen, self.seconds = steps, self.seconds + time.perf_counter() - self.clock
        done = training.fraction_done(steps / training.steps, self.seconds)
        interval = training.self_play_interval
        if SELF in training.opponents and steps // interval > before // interval:
            self.past_selves = [*self.past_selves, self.learner.policy()][-training.past_selves :]
            self._choose_opponents()
        if training.is_curve_point(done_before, done):
            self._add_point()
        if time.perf_counter() - self.saved_at > CHECKPOINT_SECONDS:
            self._save()
        if self.report:
            self.report(done, self.history[-1])
        self.clock = time.perf_counter()  # measuring and saving do not count as training time
        return done

    def _add_point(self) -> None:
        learner = self.learner
        self.history.append(
            self.training.curve_point(
                learner.policy(), learner.steps, self.seconds, learner.threads
            )
        )

    def _save(self) -> None:
        genomes = np.stack([each.genome for each in self.past_selves])
        self.learner.save(
            self.checkpoint, {"seconds": self.seconds, "history": self.history}, genomes
        )
        self.run.save_history(self.history)
        self.saved_at = time.perf_counter()
