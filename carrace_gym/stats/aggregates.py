"""Scores over several tasks, after Agarwal et al., Deep Reinforcement Learning at the Edge of the
Statistical Precipice (2021). Each function takes a table of shape (..., runs, tasks).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

Table = NDArray[np.float64]

RESAMPLES = 2000


class Aggregate(NamedTuple):
    """A statistic and its 95% interval, which is NaN where a task has only one run."""

    value: Any
    low: Any
    high: Any

    def __str__(self) -> str:
        interval = "" if np.isnan(self.low) else f" ({self.low:z.2f} to {self.high:z.2f})"
        return f"{self.value:z.2f}{interval}"


def interquartile_mean(scores: Table) -> Any:
    return scipy.stats.trim_mean(scores.reshape(*scores.shape[:-2], -1), 0.25, axis=-1)


def probability_of_improvement(first: Table, second: Table) -> Any:
    """That a run of the first beats one of the second, on a task drawn at random. A tie is half."""
    signs = np.sign(first[..., :, None, :] - second[..., None, :, :])
    return (signs.mean(axis=(-3, -2, -1)) + 1) / 2


def performance_profile(scores: Table, thresholds: ArrayLike) -> Any:
    """The share of runs above each threshold."""
    return (scores[..., None] > np.asarray(thresholds)).mean(axis=(-3, -2))


def bootstrapped(statistic: Callable[..., Any], *tables: Table, seed: int = 0) -> Aggregate:
    """With the percentile interval of the stratified bootstrap, which redraws each task's runs.

    It draws one run fewer than there are (McCarthy and Snowden, 1985). Drawing them all
    understates the variance, by a third with three runs.
    """
    value, random = statistic(*tables), np.random.default_rng(seed)
    if min(map(len, tables)) < 2:
        return Aggregate(value, value * np.nan, value * np.nan)

    def redrawn(table: Table, count: int) -> Table:
        runs, tasks = table.shape
        return table[random.integers(runs, size=(count, runs - 1, tasks)), np.arange(tasks)]

    batch = 100  # bounds the memory
    values = [
        statistic(*(redrawn(each, batch) for each in tables)) for _ in range(RESAMPLES // batch)
    ]
    return Aggregate(value, *np.percentile(np.concatenate(values), (2.5, 97.5), axis=0))
