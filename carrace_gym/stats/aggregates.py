"""Scores over several tasks, after Agarwal et al., Deep Reinforcement Learning at the Edge of the
Statistical Precipice (2021). Each function takes a table of shape (..., runs, tasks).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

Table = NDArray[np.float64]
Values = np.float64 | NDArray[np.float64]  # of a statistic: a number, or one for each of many

RESAMPLES = 2000
# The bootstrap needs this many runs, beyond the first two of each task, to cover about 95%.
# Three runs of one task would cover 75%, and three of each of two tasks under 90%.
_LEAST_FURTHER_RUNS = 8


class Aggregate(NamedTuple):
    """A statistic and its 95% interval, which is NaN where there are too few runs."""

    value: Values
    low: Values
    high: Values

    def __str__(self) -> str:
        interval = "" if np.isnan(self.low) else f" ({self.low:z.2f} to {self.high:z.2f})"
        return f"{self.value:z.2f}{interval}"


def interquartile_mean(scores: Table) -> Values:
    runs = scores.reshape(*scores.shape[:-2], -1)
    means: Values = scipy.stats.trim_mean(runs, 0.25, axis=-1)
    return means


def probability_of_improvement(first: Table, second: Table) -> Values:
    """That a run of the first beats one of the second, on a task drawn at random. A tie is half."""
    own, other, axes = first[..., :, None, :], second[..., None, :, :], (-3, -2, -1)
    chances: Values = ((own > other).mean(axes) + (own >= other).mean(axes)) / 2
    return chances


def performance_profile(scores: Table, thresholds: ArrayLike) -> NDArray[np.float64]:
    """The share of runs above each threshold."""
    return np.asarray((scores[..., None] > np.asarray(thresholds)).mean(axis=(-3, -2)))


def bootstrapped(statistic: Callable[..., Values], *tables: Table, seed: int = 0) -> Aggregate:
    """With the percentile interval of the stratified bootstrap, which redraws each task's runs.

    It draws one run fewer than there are (McCarthy and Snowden, 1985). Drawing them all
    understates the variance, by a third with three runs. And since a few runs give only a rough
    variance, the percentiles are moved out as far as Student's interval is beyond the normal one.
    """
    value = statistic(*tables)
    random = np.random.default_rng(seed)
    if any(each[2:].size < _LEAST_FURTHER_RUNS for each in tables):
        return Aggregate(value, value * np.nan, value * np.nan)

    def redrawn(table: Table, count: int) -> Table:
        runs, tasks = table.shape
        return table[random.integers(runs, size=(count, runs - 1, tasks)), np.arange(tasks)]

    batch = 100  # bounds the memory
    values = [
        statistic(*(redrawn(each, batch) for each in tables)) for _ in range(RESAMPLES // batch)
    ]
    degrees = sum(each[1:].size for each in tables)
    ends = scipy.stats.norm.cdf(scipy.stats.t.ppf((0.025, 0.975), degrees))
    return Aggregate(value, *np.quantile(np.concatenate(values), ends, axis=0))
