"""What `evolve`, `train` and `demo` share: gathering settings, and seeing a run through."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.python.scripts import script_agent
from carrace_gym.cli.json_output import print_json
from carrace_gym.cli.options import AsJson, RaceFlags, command_line
from carrace_gym.evolve.front import FRONT_FILE
from carrace_gym.io.paths import as_path
from carrace_gym.io.run_folder import Run
from carrace_gym.reports.conditions import ALL_MATCHUPS
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runs.settings import CurvePoint, with_changes
from carrace_gym.runtime.progress import progress_bar
from carrace_gym.validation.settings import SettingsTable, parse_setting

Result = TypeVar("Result")

_TRAIN_ON_MANY = "For a driver that can race anywhere, give --circuit generated-0..499."


@Parameter(name="*")
@dataclass(kw_only=True)
class RunOptions:
    """The options that `evolve` and `train` share.

    Args:
        opponents: Agent names or files, solo for no opponent, and self for self-play. The default
            is solo, sensible and combined; or on a circuit, solo and follower.
        seed: Default: 0.
        seconds: End the run after this much wall time, not counting its measurements.
        recipe: A TOML file of settings, or a built-in one's name, such as thesis-neural or
            racer. Other options override it.
        changes: Any setting of a recipe, as KEY=VALUE. Can be repeated.
        out: A new folder for the run. By default an unused name under runs/.
        resume: The folder of an unfinished run, to continue from its last checkpoint.
    """

    opponents: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None
    seed: int | None = None
    seconds: float | None = None
    recipe: str | None = None
    changes: Annotated[list[str] | None, Parameter(name="--set")] = None
    out: Path | None = None
    resume: Path | None = None
    as_json: AsJson = False

    def settings(self, race: RaceFlags, **own: object) -> dict[str, Any] | None:
        """The recipe with all options applied, or None when resuming."""
        shared = {
            "opponents": self.opponents,
            "seed": self.seed,
            "seconds": self.seconds,
            **race.settings(),
        }
        given = {name: value for name, value in (shared | own).items() if value is not None}
        settings = with_changes(read_recipe(self.recipe) if self.recipe else {}, given)
        for change in self.changes or ():
            settings = with_changes(settings, parse_setting(change))
        if self.resume is None:
            return settings
        if settings or self.out:
            raise ValueError("A resumed run keeps its settings and folder: give only --resume.")
        return None


NO_OPTIONS = RunOptions()


@contextlib.contextmanager
def folder_for(given: Path | None, name: str) -> Iterator[Path]:
    """By default a new one under runs/, which no other process can take meanwhile."""
    if given is not None:
        yield given
        return
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    for folder in (Path("runs", each) for each in names):
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):  # unless the run was refused, it is not empty
            folder.rmdir()
            folder.parent.rmdir()


def _scores(point: CurvePoint) -> str:
    return ", ".join(
        f"{matchup} {point[matchup]:.1f}" for matchup in ALL_MATCHUPS if matchup in point
    )


def run_with_progress(
    verb: str,
    job: Callable[..., Result],
    folder: Path,
    settings: SettingsTable | None,
    threads: int | None,
) -> Result:
    try:
        with progress_bar(verb, total=1) as update:

            def report(done: float, point: CurvePoint) -> None:
                update(completed=done, status=_scores(point))

            return job(folder, settings, threads=threads, report=report)
    except KeyboardInterrupt:
        if not (folder / "run.json").exists():
            raise
        scripts = filter(None, map(script_agent, Run(folder).inputs()))
        named = [word for script in scripts for word in ("--plugin", script.file)]
        command = command_line(verb, "--resume", folder, *named)
        raise KeyboardInterrupt(f"To carry on: {command}") from None


def _generalisation_advice(scores: Mapping[str, float]) -> str:
    """Scores on different circuits are not comparable, so each stands beside `follower`'s."""
    if "follower_unseen" not in scores:  # a finished run of an earlier release
        return _TRAIN_ON_MANY
    return (
        f"Alone it scores {scores['trained_on']:.1f} on the circuits that it trained on, where the "
        f"script follower scores {scores['follower_trained_on']:.1f}. It scores "
        f"{scores['unseen']:.1f} on circuits that it never saw, where follower scores "
        f"{scores['follower_unseen']:.1f}. {_TRAIN_ON_MANY}"
    )


def print_outcome(folder: Path, agent: Controller, as_json: bool) -> None:
    run = Run(folder)
    if as_json:
        print_json({"agent": str(run.agent_file), **agent.made, "history": run.history()})
        return
    if scores := agent.made.get("generalisation"):
        print(_generalisation_advice(scores))
    if not run.agent_file.exists():
        print(f"Saved {folder}. Its agent is Python code, which run_training gives back.")
    elif (folder / FRONT_FILE).exists():
        print(f"Saved {folder / FRONT_FILE}. To see it: {command_line('front', folder)}")
    else:
        command = command_line("compare", as_path(folder), settings=agent.made["settings"])
        print(f"Saved {run.agent_file}. To race it: {command}")
