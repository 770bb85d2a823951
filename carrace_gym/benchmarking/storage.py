"""Outcomes on disk: a file for each of a user's runs, and one for all of the baselines."""

import dataclasses
import gzip
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from carrace_gym.benchmarking.tasks import TASKS, BenchmarkTask
from carrace_gym.benchmarking.trial import Outcome
from carrace_gym.io.files import atomic, write_text
from carrace_gym.io.formats import Format
from carrace_gym.runtime.versions import versions

OUTCOME = Format("benchmark run", 1, ("method", "task", "budget", "seed"))
STORED = Path(__file__).with_name("baselines.json.gz")


def write_outcome(outcome: Outcome, path: Path) -> None:
    write_text(path, OUTCOME.text(vars(outcome)))


def read_outcome(path: Path) -> Outcome:
    try:
        return msgspec.convert(OUTCOME.read(path), Outcome)
    except msgspec.ValidationError as error:
        raise OUTCOME.refusal(path, f"{error}. Delete it, and that run is made again.") from None


def stored_content() -> Mapping[str, Any]:
    """The `runs` of the baselines, and the `versions` that made them."""
    return json.loads(gzip.decompress(STORED.read_bytes()))  # type: ignore[no-any-return]


def stored_baselines(tasks: Sequence[BenchmarkTask]) -> list[Outcome]:
    """A task that has been changed has none."""
    names = {task.name for task in tasks if TASKS.get(task.name) == task}
    runs = [run for run in stored_content()["runs"] if run["task"] in names] if names else []
    return msgspec.convert([run | {"is_stored": True} for run in runs], list[Outcome])


def store_baselines(outcomes: Sequence[Outcome], shown: Sequence[Outcome]) -> None:
    """Only those that a report has `shown` keep their replay."""
    kept = set(map(id, shown))
    runs = [each if id(each) in kept else dataclasses.replace(each, clip=None) for each in outcomes]
    content = {
        "versions": versions("stable-baselines3", "torch", "cma", "neat-python"),
        "runs": runs,
    }
    with atomic(STORED) as partial:
        partial.write_bytes(gzip.compress(msgspec.json.encode(content), mtime=0))
