"""A training run, by one of our learners or by a user's."""

import functools
import os
from typing import Any

from carrace_gym.agents.files import read_agent
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.fast.learner import FastLearner
from carrace_gym.learn.settings import FAST_PPO, LEARNERS, NetworkTraining, Training, training_from
from carrace_gym.runs.learner import Learner, Task
from carrace_gym.runs.loop import carry_out, restore_from
from carrace_gym.runs.settings import Report
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.validation.settings import SettingsTable


def run_training(
    folder: str | os.PathLike[str],
    settings: SettingsTable | None = None,
    *,
    threads: int | None = None,
    report: Report | None = None,
) -> Any:
    """Train an agent, by `fast-ppo`, one of Stable-Baselines3's algorithms or your own `Learner`.

    Args:
        folder: A new folder for the run; or, with no settings, that of a run to resume.
        settings: As in a recipe: `algorithm`, `steps` or `seconds`, the race's options and more.
        threads: By default one a core for `fast-ppo`, whose result does not depend on it; else 1.
        report: As for `run_evolution`.

    Returns:
        The agent, saved as `agent.json` if it is compiled. Stable-Baselines3 adds `model.zip`.
    """
    run = Run(folder)
    return carry_out(run, "train", settings, functools.partial(make_learner, run, threads), report)


def make_learner(run: Run, threads: int | None, settings: SettingsTable) -> Learner:
    training = training_from(settings)
    usual_threads = None if training.algorithm == FAST_PPO else 1
    task = Task(training, checked_threads(threads or usual_threads))
    if not isinstance(training, NetworkTraining):
        learner = LEARNERS[training.algorithm](task, **training.model)
        learner.task = task
    elif training.algorithm == FAST_PPO:
        learner = FastLearner(task, training, run.folder)
    else:
        from carrace_gym.learn.sb3_learner import Sb3Learner  # needs the learn extra

        learner = Sb3Learner(task, training, run.folder)
    if training.start_from is not None and not any(run.folder.glob("checkpoint.*")):
        _take_over(Run(training.start_from), training, learner)
    return learner


def _take_over(earlier: Run, training: Training, learner: Learner) -> None:
    theirs = earlier.settings("train")
    own = training.flat()
    must_agree = ["hidden", "activation", "symmetric"]
    # Only the networks of Stable-Baselines3's algorithms may fit each other.
    if {FAST_PPO, *LEARNERS} & {theirs.get("algorithm"), training.algorithm}:
        must_agree.insert(0, "algorithm")
    for name in must_agree:
        if theirs.get(name) != own.get(name):
            raise ValueError(
                f"To start from {earlier.folder}, set {name} to its {theirs.get(name)!r}."
            )
    layout = training.config.layout
    if earlier.agent_file.exists() and layout not in read_agent(earlier.agent_file).family.layouts:
        raise ValueError(
            f"{earlier.folder} was trained on another observation than that of {layout}."
        )
    if restore_from(earlier, learner) is None:
        raise ValueError(f"{earlier.folder} has no checkpoint to start from.")
