"""What evolution can aim at. Each aim turns mean habits into a fitness; higher is better."""

from collections.abc import Callable

import numpy as np

from carrace_gym.arena.habits import Habits, Numbers

SCORE = "score"
_ERROR_OF_A_POINT = 5000.0  # what missing the target's score by one point counts as


def _likeness(own: Habits, target: Habits) -> Numbers:
    # A logarithm, here and below, spreads a front evenly over errors from hundreds to a million.
    error = np.add(*own.errors(target)) + _ERROR_OF_A_POINT * (own.score - target.score) ** 2
    return np.array(-np.log10(1 + error))


AIMS: dict[str, Callable[[Habits, Habits], Numbers]] = {
    SCORE: lambda own, _: own.score,
    "histo1": lambda own, target: -np.log10(1 + own.errors(target)[0]),
    "histo2": lambda own, target: -np.log10(1 + own.errors(target)[1]),
    "likeness": _likeness,
}
