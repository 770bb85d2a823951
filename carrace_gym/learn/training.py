"""A training run, by one of our learners or by a user's."""

import functools
import os
from typing import TYPE_CHECKING, Any, cast

from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.agents.loading import built_in_agent_name
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.fast.learner import FastLearner
from carrace_gym.learn.settings import (
    FAST_PPO,
    LEARNERS,
    SHAPE,
    NetworkTraining,
    Training,
    starting_network,
    training_from,
)
from carrace_gym.runs.learner import Learner, Task
from carrace_gym.runs.loop import carry_out, restore_from
from carrace_gym.runs.settings import Report
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.config import plain_option
from carrace_gym.validation.settings import SettingsTable

if TYPE_CHECKING:
    from carrace_gym.learn.sb3_learner import Sb3Learner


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
        _start_from(training.start_from, training, learner)
    return learner


def _start_from(start: str, training: Training, learner: Learner) -> None:
    """A run of the same algorithm hands over all that it has learned, and an agent its network."""
    earlier = Run(start)
    has_state = not built_in_agent_name(start) and any(earlier.folder.glob("checkpoint.*"))
    is_alike = has_state and earlier.describe()["settings"].get("algorithm") == training.algorithm
    if isinstance(training, NetworkTraining):
        network = starting_network(start)
        _check_fit(start, cast(Mlp, network.family), training.family)
        if not is_alike:
            cast("FastLearner | Sb3Learner", learner).adopt(network.genome)
    elif not is_alike:
        raise ValueError(
            f"{training.algorithm} can start only from the folder of one of its own runs, with a "
            f"checkpoint, and not from {start}."
        )
    if is_alike:
        restore_from(earlier, learner)


def _check_fit(start: str, theirs: Mlp, own: Mlp) -> None:
    if own.layouts != theirs.layouts:
        raise ValueError(
            f"{start} was trained on another observation than this run's: that of "
            f"{theirs.layouts[0]}, and not of {own.layouts[0]}."
        )
    if own.actions is not theirs.actions:
        raise ValueError(f"To start from {start}, set actions to {theirs.actions.name!r}.")
    for name in SHAPE:
        if getattr(own, name) != getattr(theirs, name):
            value = plain_option(getattr(theirs, name))
            raise ValueError(f"To start from {start}, leave {name} out or set it to {value!r}.")
    if own != theirs:
        raise ValueError(
            f"This algorithm cannot start from {start}: the networks of sac and td3 end in tanh, "
            "and those of the others do not."
        )
