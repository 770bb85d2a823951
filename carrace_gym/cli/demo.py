"""carrace demo"""

from pathlib import Path

from carrace_gym.agents.compatibility import layouts_of, race_for
from carrace_gym.agents.interface import AgentLike
from carrace_gym.cli.options import NO_FLAGS, AsJson, RaceFlags, Threads
from carrace_gym.cli.output import remark, show
from carrace_gym.cli.running import folder_for, run_with_progress
from carrace_gym.evaluation.comparison import compare, races_in
from carrace_gym.evaluation.entries import named_agents, named_entries
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.io.files import check_free
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.training import run_training
from carrace_gym.runs.recipes import read_variants
from carrace_gym.runtime.extras import MissingExtraError
from carrace_gym.runtime.progress import progress_bar

_RACES = 500
_QUICK_SECONDS = 0.3


def command(
    *,
    out: Path | None = None,
    seed: int = 0,
    seconds: float | None = None,
    quick: bool = False,
    race: RaceFlags = NO_FLAGS,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Train a network and evolve a controller, each for the same time, and then compare them.

    The bundled Stable-Baselines3 agents and the scripted drivers are compared too. With the render
    extra, it also writes a report.

    Args:
        out: A folder for the two runs and the report. By default an unused name under runs/.
        seed: The seed of both runs.
        seconds: How long each run takes. Default: 10.
        quick: Only check that the installation works. The agents will be poor.
    """
    config = race_for([None], race.settings())
    runs = read_variants("demo")
    if seconds is None:
        seconds = _QUICK_SECONDS if quick else runs["learned"]["seconds"]
    learned, evolved = (
        own | race.settings() | {"seed": seed, "seconds": seconds} for own in runs.values()
    )

    with folder_for(out, "demo") as folder:
        folders = [folder / name for name in runs]
        report = folder / "report.html"
        check_free(report, overwrite=False)
        for each in folders:
            Run(each).check_new()
        agents: dict[str, AgentLike] = {
            "new learned": run_with_progress("train", run_training, folders[0], learned, threads),
            "new evolved": run_with_progress("evolve", run_evolution, folders[1], evolved, threads),
        }
    bundled = [BUILT_IN + name for name in (*config.ground.baselines, *config.ground.scripted)]
    fits = {
        name: each
        for name, each in named_agents(bundled).items()
        if any(map(config.layout.begins_with, layouts_of(each)))
    }
    entries = named_entries(agents | fits)
    with progress_bar("race", races_in(entries, _RACES, False, config.ground)) as advance:
        result = compare(entries, _RACES, threads=threads, progress=advance, config=config)
    show(as_json, result.summary(), *result.tables())
    remark(f"The new agents are in {folders[0]} and {folders[1]}.")
    try:
        result.save_html(report, curves=folders)
        remark(f"Open {report} to see their learning curves and their driving.")
    except MissingExtraError as error:
        remark(f"There is no report, because {error}")
