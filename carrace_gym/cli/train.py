"""carrace train"""

from carrace_gym.cli.options import NO_FLAGS, RaceFlags
from carrace_gym.cli.running import RunOptions, folder_for, print_outcome, run_with_progress
from carrace_gym.learn.settings import training_from


def command(
    algorithm: str | None = None,
    /,
    *,
    steps: int | None = None,
    reward: str | None = None,
    tensorboard: bool = False,
    options: RunOptions | None = None,
    race: RaceFlags = NO_FLAGS,
    threads: int = 1,
) -> None:
    """Train an agent with Stable-Baselines3 on the native vector env.

    Args:
        algorithm: ppo (the default), dqn or a2c.
        steps: Env steps. Default: 5000000.
        reward: shaped (the default), dense, score or margin.
        tensorboard: Write TensorBoard logs into the run's folder.
        threads: For torch. Small networks gain little from more than one.
    """
    from carrace_gym.learn.training import run_training  # so that --help needs no torch

    options = options or RunOptions()
    settings = options.settings(
        race, algorithm=algorithm, steps=steps, reward=reward, tensorboard=tensorboard or None
    )
    name = "" if settings is None else training_from(settings).algorithm
    with folder_for(options.resume or options.out, name) as folder:
        agent = run_with_progress("train", run_training, folder, settings, threads)
    print_outcome(folder, agent, options.as_json)
