"""The metrics that evolution can maximise or minimise, by name."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.evolve.measurements import Measurements
from carrace_gym.runtime.plugins import find
from carrace_gym.sim.measures import DIRECTIONS, MEASURES, direction_and_name
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.validation.checks import look_up

SCORE, RETURN = "score", "return"
HISTOGRAMS = ("histo1", "histo2")
COMMAND_ERRORS = ("steering_error", "pedal_error")


@dataclass(frozen=True)
class Metric:
    """List it in `METRICS`. An objective is its name, or "max:NAME" or "min:NAME"."""

    measure: Callable[[Measurements], Numbers]  # an entry an agent
    direction: str | None = "max"  # for the bare name; None if neither is plainly better
    # A logarithm spreads a front evenly over errors from hundreds to a million.
    logarithmic: bool = False


def _behaviour_metric(name: str) -> Metric:
    return Metric(lambda measured: measured.measures[name], MEASURES[name])


METRICS: dict[str, Metric | str] = {
    SCORE: Metric(lambda measured: measured.measures[SCORE], "max"),
    RETURN: Metric(lambda measured: measured.measures[RETURN]),
    "histo1": "carrace_gym.papers.humanlike.habits:HISTO1",
    "histo2": "carrace_gym.papers.humanlike.habits:HISTO2",
    "likeness": "carrace_gym.papers.humanlike.habits:LIKENESS",
    **{name: _behaviour_metric(name) for name in MEASURES},
    "steering_error": "carrace_gym.papers.imitation.objectives:STEERING_ERROR",
    "pedal_error": "carrace_gym.papers.imitation.objectives:PEDAL_ERROR",
}


_BUILT_IN = frozenset(METRICS)


def add_objective(
    name: str, measure: Callable[[Measurements], Numbers], direction: str = "max"
) -> None:
    """Make a metric of your own known to evolution.

    Args:
        name: For the setting `objectives`.
        measure: Takes a generation's `measures`, `habits` and `agents`, and gives shape (agents,).
        direction: "max" or "min".
    """
    if name in _BUILT_IN or not name.isidentifier():
        raise ValueError(f"An objective needs a new name of letters, digits and _, not {name!r}.")
    look_up("direction", direction, DIRECTIONS)
    METRICS[name] = Metric(measure, direction)


def metric_named(name: str) -> Metric:
    return find("objective", name, METRICS)


def uses(objectives: Sequence[str], metrics: Collection[str]) -> bool:
    """Whether any of them is one of these metrics, or is a user's, which could read anything."""
    names = map(metric_name, objectives)
    return any(name in metrics or name not in _BUILT_IN for name in names)


def parsed(objective: str) -> tuple[int, str]:
    """An objective's direction, as 1 or -1, and the name of its metric."""
    name = metric_name(objective)
    return direction_and_name(objective, {name: metric_named(name).direction}, "objective")


def metric_name(objective: str) -> str:
    return objective.rpartition(":")[2]


def fitness_of(metrics: Mapping[str, Any], objectives: Sequence[str]) -> Numbers:
    """An entry for each objective, on the last axis. Higher is better."""
    columns = []
    for sign, name in map(parsed, objectives):
        values = np.asarray(metrics[name], np.float64)
        if not np.isfinite(values).all():
            raise ValueError(f"The objective {name} gave a value that is not a finite number.")
        columns.append(sign * (np.log10(1 + values) if metric_named(name).logarithmic else values))
    return np.stack(columns, axis=-1)
