"""Means with their 95% intervals, paired tests and Pareto ranks."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, only when it is used
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Estimate:
    """A mean, give or take `margin`: Student's 95% interval. One sample gives no interval."""

    mean: float
    margin: float | None
    std: float | None
    count: int

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.margin is None else f" ± {self.margin:.2f}")


def estimate(samples: ArrayLike) -> Estimate:
    values = np.asarray(samples, np.float64)
    count = len(values)
    if count < 2:
        return Estimate(float(values.mean()), None, None, count)
    std = float(values.std(ddof=1))
    margin = float(scipy.stats.t.ppf(0.975, count - 1)) * std / math.sqrt(count)
    return Estimate(float(values.mean()), margin, std, count)


def paired_p_value(differences: ArrayLike) -> float:
    """The two-sided p of Student's paired test that these differences have mean zero."""
    values = np.asarray(differences, np.float64)
    if len(values) < 2 or not values.any():
        return 1.0
    if np.ptp(values) == 0:
        return 0.0
    return float(scipy.stats.ttest_1samp(values, 0).pvalue)


def holm(p_values: ArrayLike) -> list[float]:
    """Holm's adjustment, which keeps the chance of any false finding among them at the level."""
    values = np.asarray(p_values, np.float64)
    order = np.argsort(values)
    adjusted = np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return [min(1.0, value) for value in adjusted.tolist()]


def pareto_ranks(costs: ArrayLike) -> list[int]:
    """Equation 4.3 of the thesis: one more than the number of rows that dominate. Low is good."""
    rows = np.asarray(costs, np.float64)
    dominates = (rows[:, None] <= rows).all(axis=2) & (rows[:, None] < rows).any(axis=2)
    return [1 + int(count) for count in dominates.sum(axis=0)]
