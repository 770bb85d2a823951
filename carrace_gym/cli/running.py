"""What `evolve`, `train` and `demo` share: gathering settings, and seeing a run through."""

import itertools
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from carrace_gym.agents.controller import Controller
from carrace_gym.arena.comparison import ALL_SETTINGS
from carrace_gym.arena.task import Point
from carrace_gym.cli.output import AsJson, Circuits, Steps, Track, print_json, progress_bar
from carrace_gym.evolve.front import FRONT_FILE
from carrace_gym.runs import Run, read_recipe
from carrace_gym.settings import merged, parse_setting


@Parameter(name="*")
@dataclass(kw_only=True)
class RunOptions:
    """
    Parameters
    ----------
    opponents
        Any of: agent names, files, solo, and self for the run's own agents.
    env
        An env id. Default: CarRace-v0.
    rules
        cec2007 (the default) or ring.
    seed
        Default: 0.
    recipe
        A TOML file of settings, or thesis-front, humanlike or imitator. Other options override it.
    changes
        Any setting of a recipe, as KEY=VALUE. Can be repeated.
    out
        A new folder for the run. By default a free name under runs/.
    resume
        The folder of an unfinished run, to carry on from its last checkpoint.
    """

    opponents: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None
    env: str | None = None
    rules: str | None = None
    track: Track = None
    circuit: Circuits = None
    max_episode_steps: Steps = None
    seed: int | None = None
    recipe: Path | None = None
    changes: Annotated[list[str] | None, Parameter(name="--set")] = None
    out: Path | None = None
    resume: Path | None = None
    as_json: AsJson = False

    def settings(self, **own: Any) -> dict[str, Any] | None:
        """None when resuming."""
        names = ("opponents", "env", "rules", "circuit", "max_episode_steps", "seed")
        shared = {name: getattr(self, name) for name in names}
        shared["track"] = self.track and str(self.track)
        given = {name: value for name, value in (shared | own).items() if value is not None}
        settings = merged(read_recipe(self.recipe) if self.recipe else {}, given)
        for change in self.changes or ():
            settings = merged(settings, parse_setting(change))
        if self.resume is None:
            return settings
        if settings or self.out:
            raise ValueError("A resumed run keeps its settings and folder: give only --resume.")
        return None

    def folder(self, name: str) -> Path:
        return self.resume or self.out or free_folder(name)


def free_folder(name: str) -> Path:
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(folder for each in names if not (folder := Path("runs", each)).exists())


def _scores(point: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{setting} {point[setting]:.1f}" for setting in ALL_SETTINGS if setting in point
    )


def see_through(
    verb: str,
    job: Callable[..., Controller],
    folder: Path,
    settings: Mapping[str, Any] | None,
    threads: int | None,
) -> Controller:
    try:
        with progress_bar(verb, total=1) as update:

            def report(done: float, point: Point) -> None:
                update(completed=done, status=_scores(point))

            return job(folder, settings, threads=threads, report=report)
    except KeyboardInterrupt:
        if not (folder / "run.json").exists():
            raise
        command: Sequence[str] = ("carrace", verb, "--resume", str(folder))
        raise KeyboardInterrupt(f"To carry on: {shlex.join(command)}") from None


def print_outcome(folder: Path, agent: Controller, as_json: bool) -> None:
    run = Run(folder)
    if as_json:
        print_json({"agent": str(run.agent_file), **agent.made, "history": run.history()})
    elif (folder / FRONT_FILE).exists():
        print(f"Saved {folder / FRONT_FILE}. To see it: carrace front {shlex.quote(str(folder))}")
    else:
        circuit = agent.made["settings"].get("circuit")
        command = ["carrace", "compare", str(folder), *(["--circuit", *circuit] if circuit else [])]
        print(f"Saved {run.agent_file}. To race it: {shlex.join(command)}")
