"""Timing the cases, each beside its plain path."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterable
from typing import Any

from threadpoolctl import threadpool_limits

from carrace_gym.experiments.timing.ratios import Timing, measure
from carrace_gym.experiments.timing.workloads import Workload

# Both are of the process's CPU time.
_STRETCH_SECONDS = 0.025
_CASE_SECONDS = 0.15


@dataclasses.dataclass(frozen=True)
class Case:
    what: str
    where: str  # the interface and its size
    against: str
    make: Callable[[], Workload]
    make_plain: Callable[[], Workload]


def _stretched(make: Callable[[], Workload]) -> Workload:
    """Cases differ a thousandfold in speed, so a stretch is a time and not a count of steps."""
    workload = make()

    def stretch() -> int:
        deadline = time.process_time() + _STRETCH_SECONDS
        steps, calls = workload(), 1
        # Reading this clock takes as long as a step, so it is read ever more rarely.
        while time.process_time() < deadline:
            more = calls // 4 + 1
            steps += sum(workload() for _ in range(more))
            calls += more
        return steps

    return stretch


def timed(case: Case) -> dict[str, Any]:
    sides = (functools.partial(_stretched, make) for make in (case.make, case.make_plain))
    with threadpool_limits(1):
        speed = measure(
            Timing(case.what, case.against, 1, *sides), _CASE_SECONDS, time.process_time
        )
    return {
        "what": case.what,
        "where": case.where,
        "against": case.against,
        "steps_per_second": round(speed.steps_per_second, 1),
        "times_as_long": round(1 / speed.ratio, 2),
    }


def survey(cases: Iterable[Case]) -> list[dict[str, Any]]:
    """A row for each case, the worst first."""
    return sorted(map(timed, cases), key=lambda row: -row["times_as_long"])
