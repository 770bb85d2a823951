"""carrace export"""

from pathlib import Path

import carrace_gym
from carrace_gym.cli.options import AsJson, Overwrite
from carrace_gym.cli.output import show
from carrace_gym.io.files import atomic, check_free
from carrace_gym.rollout.recording import load_recordings


def command(
    *sources: str,
    dataset: str | None = None,
    sb3: Path | None = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Turn recordings into a local Minari dataset, or a network into a Stable-Baselines3 zip.

    Args:
        sources: Recordings or folders of them; or one agent, such as a run of fast-ppo.
        dataset: A new id, such as carrace/mine-v0.
        sb3: The .zip file to write.
    """
    if (dataset is None) == (sb3 is None) or (sb3 and len(sources) != 1):
        raise ValueError("Give recordings and --dataset ID, or one agent and --sb3 FILE.zip.")
    if sb3:
        check_free(sb3, overwrite)
        model = carrace_gym.to_sb3(sources[0])
        with atomic(sb3) as partial, partial.open("wb") as file:
            model.save(file)
        show(as_json, {"zip": str(sb3)}, f"Wrote {sb3}. To use it: PPO.load({str(sb3)!r})")
        return
    from carrace_gym.human.datasets import export_minari  # needs the minari extra

    made = export_minari(load_recordings(sources), str(dataset))
    content = {"dataset": dataset, "episodes": made.total_episodes, "steps": int(made.total_steps)}
    hint = f"To use them: minari.load_dataset({dataset!r})"
    show(as_json, content, f"Wrote {made.total_episodes} episodes. {hint}")
