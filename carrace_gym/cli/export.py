"""carrace export"""

from pathlib import Path

from carrace_gym.cli.options import AsJson
from carrace_gym.cli.output import show
from carrace_gym.rollout.recording import load_recordings


def command(*recordings: Path, dataset: str, as_json: AsJson = False) -> None:
    """Turn recordings into a local Minari dataset.

    Args:
        recordings: Files, or folders of them.
        dataset: A new id, such as carrace/mine-v0.
    """
    from carrace_gym.human.datasets import export_minari  # needs the minari extra

    made = export_minari(load_recordings(recordings), dataset)
    content = {"dataset": dataset, "episodes": made.total_episodes, "steps": int(made.total_steps)}
    hint = f"To use them: minari.load_dataset({dataset!r})"
    show(as_json, content, f"Wrote {made.total_episodes} episodes. {hint}")
