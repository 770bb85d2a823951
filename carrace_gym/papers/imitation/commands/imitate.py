"""carrace imitate"""

import functools
from pathlib import Path

from carrace_gym.cli.options import NO_FLAGS, AsJson, RaceFlags, Threads, command_line
from carrace_gym.cli.output import show
from carrace_gym.cli.running import folder_for, run_with_progress
from carrace_gym.evolve.front import holds_front
from carrace_gym.io.paths import as_path
from carrace_gym.papers.imitation.method import imitate
from carrace_gym.reports.conditions import conditions_of
from carrace_gym.rollout.recording import load_recordings


def command(
    *recordings: Path,
    out: Path | None = None,
    generations: int | None = None,
    seed: int = 0,
    race: RaceFlags = NO_FLAGS,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a driver that drives like your recordings.

    In the open field, it matches their score and their action histograms. On circuits, it is an
    Elman network that matches their steering and pedals, and it trains on the recordings' own
    circuits unless you give --circuit. By default it has the recordings' rules and human limits.

    Args:
        recordings: Files or folders from carrace play --record. Solo races work best.
        out: A new folder for the run. By default an unused name under runs/.
        generations: How many generations to evolve. Default: 150.
        seed: The seed of the evolution. Another seed may give a closer fit.
    """
    job = functools.partial(imitate, load_recordings(recordings))
    settings = race.settings() | {"seed": seed}
    if generations is not None:
        settings["generations"] = generations
    with folder_for(out, "imitation") as folder:
        made = run_with_progress("evolve", job, folder, settings, threads)
    # In `play`, noise and limits would be the person's, and not the agent's.
    ground = {
        k: made.settings.get(k) for k in ("rules", "waypoints", "circuit", "max_episode_steps")
    }
    hints = [f"To race it: {command_line('play', as_path(made.path), settings=ground)}"]
    if holds_front(folder):
        hints.append(f"For faster ones, or closer ones: {command_line('front', folder)}")
    content = {"agent": str(made.path), "conditions": conditions_of(made.config), **made.results}
    show(as_json, content, made.findings, *hints)
