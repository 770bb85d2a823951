"""carrace train"""

from carrace_gym.cli.options import NO_FLAGS, RaceFlags
from carrace_gym.cli.running import (
    NO_OPTIONS,
    RunOptions,
    folder_for,
    print_outcome,
    run_with_progress,
)
from carrace_gym.learn.settings import training_from
from carrace_gym.learn.training import run_training


def command(
    algorithm: str | None = None,
    /,
    *,
    steps: int | None = None,
    tensorboard: bool = False,
    options: RunOptions = NO_OPTIONS,
    race: RaceFlags = NO_FLAGS,
    threads: int | None = None,
) -> None:
    """Train an agent by reinforcement learning.

    Args:
        algorithm: fast-ppo (the default); Stable-Baselines3's ppo, a2c, dqn, sac or td3; or a
            learner from a plugin.
        steps: The budget in env steps. The default depends on the algorithm.
        tensorboard: Write TensorBoard logs into the run's folder.
        threads: By default, fast-ppo uses one for each core, and the other algorithms use one.
    """
    settings = options.settings(
        race, algorithm=algorithm, steps=steps, tensorboard=tensorboard or None
    )
    name = "" if settings is None else training_from(settings).algorithm
    with folder_for(options.resume or options.out, name) as folder:
        agent = run_with_progress("train", run_training, folder, settings, threads)
    print_outcome(folder, agent, options.as_json)
