"""The outcomes that come with the package: those of the baselines, and of the reference drivers."""

import functools
import gzip
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from carrace_gym.benchmarking.outcomes import Outcome
from carrace_gym.benchmarking.tasks import TASKS, BenchmarkTask

STORED = Path(__file__).with_name("baselines.json.gz")


@functools.cache
def stored_content() -> Mapping[str, Any]:
    """The `runs` of the baselines, the `references`, and the `versions` that made them."""
    return json.loads(gzip.decompress(STORED.read_bytes()))  # type: ignore[no-any-return]


def why_none_apply(task: BenchmarkTask) -> str:
    """Empty for a built-in task that is as it was."""
    if task.name not in TASKS:
        return f"{task.name} is no built-in task."
    if changed := task.differences(TASKS[task.name]):
        return f"{task.name} differs from the built-in task in {', '.join(changed)}."
    return ""


def stored_outcomes(
    tasks: Iterable[BenchmarkTask], part: Literal["runs", "references"] = "runs"
) -> list[Outcome]:
    names = {task.name for task in tasks if not why_none_apply(task)}
    runs = [run for run in stored_content().get(part, ()) if run["task"] in names]
    return msgspec.convert([run | {"is_stored": True} for run in runs], list[Outcome])
