"""Running several experiments into one folder, and carrying on with those that are not done."""

from collections.abc import Sequence
from pathlib import Path

from carrace_gym.experiments.experiment import RESULT, Experiment
from carrace_gym.experiments.runner import Runner
from carrace_gym.io.files import check_writable
from carrace_gym.reports.tables import Record
from carrace_gym.runtime.extras import check_extra
from carrace_gym.runtime.progress import progress_bar


def reproduce(
    chosen: Sequence[Experiment],
    folder: Path,
    *,
    quick: bool,
    overwrite: bool,
    threads: int | None,
    scheduler: str | None,
) -> dict[str, Record]:
    """What each experiment's result.json holds, by the experiment's name."""
    for extra in dict.fromkeys(["render", *(extra for each in chosen for extra in each.extras)]):
        check_extra(extra)
    check_writable(folder)
    done = {} if overwrite else _finished(chosen, folder, quick)
    with progress_bar("reproduce", len(chosen)) as update:
        runner = Runner(
            folder / "runs", quick, threads, scheduler, lambda text: update(status=text)
        )
        for each in chosen:
            update(description=each.name, status="")
            if each.name not in done:
                done[each.name] = each.run(runner, folder / each.name)
            update(1)
    return done


def _finished(chosen: Sequence[Experiment], folder: Path, quick: bool) -> dict[str, Record]:
    done: dict[str, Record] = {}
    for each in chosen:
        if (file := folder / each.name / "result.json").exists():
            content = RESULT.read(file)
            if content["quick"] != quick:
                raise FileExistsError(
                    f"{file} is of the {'quick' if content['quick'] else 'full'} form. Choose "
                    "another folder, or ask to overwrite it."
                )
            if content.get("edition", 1) != each.edition:
                raise FileExistsError(
                    f"{file} was measured in another way, and its tables are beside it. Choose "
                    "another folder, or ask to overwrite it."
                )
            if file.with_name("README.md").exists():
                done[each.name] = content
        elif any(file.parent.glob("[!.]*")):
            raise FileExistsError(
                f"{file.parent} holds other files. Choose another folder, or ask to overwrite them."
            )
    return done
