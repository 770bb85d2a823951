"""What evolution can aim at."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.arena.observed import Observed
from carrace_gym.checks import look_up
from carrace_gym.plugins import find
from carrace_gym.sim.measures import DIRECTIONS, MEASURES, Numbers, direction_and_name

SCORE = "score"
HISTOGRAMS = ("histo1", "histo2")
COMMAND_ERRORS = ("steering_error", "pedal_error")
_ERROR_OF_A_POINT = 5000.0  # what missing the target's score by one point counts as


@dataclass(frozen=True)
class Aim:
    """List it in `AIMS`. An objective is its name, or "max:NAME" or "min:NAME"."""

    figure: Callable[[Observed], Numbers]  # an entry an agent
    direction: str | None = "max"  # for the bare name; None if neither is plainly better
    # A logarithm spreads a front evenly over errors from hundreds to a million.
    logarithmic: bool = False


def _likeness(seen: Observed) -> Numbers:
    missed = seen.habits.score - seen.target.score
    return np.asarray(np.add(*seen.habits.errors(seen.target)) + _ERROR_OF_A_POINT * missed**2)


def _measure(name: str) -> Aim:
    return Aim(lambda seen: seen.measures[name], MEASURES[name])


AIMS: dict[str, Aim] = {
    SCORE: _measure("progress"),
    "histo1": Aim(lambda seen: seen.habits.errors(seen.target)[0], "min", logarithmic=True),
    "histo2": Aim(lambda seen: seen.habits.errors(seen.target)[1], "min", logarithmic=True),
    "likeness": Aim(_likeness, "min", logarithmic=True),
    **{name: _measure(name) for name in MEASURES},
    "steering_error": Aim(lambda seen: seen.command_errors[0], "min"),
    "pedal_error": Aim(lambda seen: seen.command_errors[1], "min"),
}


_BUILT_IN = frozenset(AIMS)


def add_objective(name: str, figure: Callable[[Observed], Numbers], direction: str = "max") -> None:
    """Make a figure of your own, with an entry an agent, known to evolution by this name."""
    if name in _BUILT_IN or not name.isidentifier():
        raise ValueError(f"An objective needs a new name of letters, digits and _, not {name!r}.")
    look_up("direction", direction, DIRECTIONS)
    AIMS[name] = Aim(figure, direction)


def uses(objectives: Sequence[str], figures: Collection[str]) -> bool:
    """Whether any of them is one of these figures, or is a user's, which could read anything."""
    names = map(figure_name, objectives)
    return any(name in figures or name not in _BUILT_IN for name in names)


def parsed(objective: str) -> tuple[int, str]:
    """Its direction, as 1 or -1, and the name of its figure."""
    find("objective", figure_name(objective), AIMS)
    return direction_and_name(
        objective, {name: aim.direction for name, aim in AIMS.items()}, "objective"
    )


def figure_name(objective: str) -> str:
    return objective.rpartition(":")[2]


def fitness_of(figures: Mapping[str, Any], objectives: Sequence[str]) -> Numbers:
    """An entry for each objective, on the last axis. Higher is better."""
    columns = []
    for sign, name in map(parsed, objectives):
        figure = np.asarray(figures[name], np.float64)
        if not np.isfinite(figure).all():
            raise ValueError(f"The objective {name} gave a figure that is not a finite number.")
        columns.append(sign * (np.log10(1 + figure) if AIMS[name].logarithmic else figure))
    return np.stack(columns, axis=-1)
