"""carrace demo"""

from pathlib import Path

from carrace_gym.agents.interface import AgentLike
from carrace_gym.cli.options import NO_FLAGS, AsJson, RaceFlags, Threads
from carrace_gym.cli.output import progress_bar, remark, show
from carrace_gym.cli.running import folder_for, run_with_progress
from carrace_gym.evaluation.comparison import compare, races_in
from carrace_gym.evaluation.entries import named_entries
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.io.run_folder import Run
from carrace_gym.runs.recipes import read_variants

_RACES = 500


def command(
    *,
    out: Path | None = None,
    seed: int = 0,
    quick: bool = False,
    race: RaceFlags = NO_FLAGS,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a network and train PPO on one task, and race both beside the scripted drivers.

    Args:
        out: A folder for the two runs. By default a free name under runs/.
        seed: For both runs.
        quick: Take seconds, to check an installation. The agents will be poor.
    """
    from carrace_gym.learn.training import run_training  # so that --help needs no torch

    config, task = race.config(), race.settings() | {"seed": seed}
    evolution, training = (
        task | (read_variants("quick")[verb] if quick else {}) for verb in ("evolve", "train")
    )
    family = evolution_from(evolution).family
    with folder_for(out, "demo") as folder:
        for name in (family, "ppo"):
            Run(folder / name).check_new()
        agents: dict[str, AgentLike] = {
            f"new {family}": run_with_progress(
                "evolve", run_evolution, folder / family, evolution, threads
            ),
            "new ppo": run_with_progress("train", run_training, folder / "ppo", training, 1),
        }
    entries = named_entries(agents | {name: BUILT_IN + name for name in config.ground.scripted})
    with progress_bar("race", races_in(entries, _RACES, False, config.ground)) as advance:
        result = compare(entries, _RACES, threads=threads, progress=advance, config=config)
    show(as_json, result.summary(), *result.tables())
    remark(f"The new agents are in {folder / family} and {folder / 'ppo'}.")
